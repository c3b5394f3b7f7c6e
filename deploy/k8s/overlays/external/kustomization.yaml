# An example to copy: your own Kafka (SASL over TLS), PostgreSQL and Qdrant, with scaling on lag.
namespace: newsprism
resources: [../../base, ../../monitoring, servers.yaml]
components: [../../components/keda]

configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - NEWSPRISM_KAFKA=kafka-1.example.com:9093,kafka-2.example.com:9093
      - NEWSPRISM_KAFKA_TLS=true
      - NEWSPRISM_KAFKA_SASL=SCRAM-SHA-512
      - NEWSPRISM_REPLICATION=3
      - NEWSPRISM_DATABASE_URL=postgresql://newsprism@postgres.example.com/newsprism?sslmode=require
      - NEWSPRISM_QDRANT_URL=https://qdrant.example.com:6333

patches:
  - path: grafana.yaml
  - path: kafka-login.yaml
    target: {kind: Deployment, labelSelector: "role in (stage, console)"}
  - target: {kind: ScaledObject}
    patch: |
      - {op: add, path: /spec/triggers/0/metadata/tls, value: enable}
      - {op: add, path: /spec/triggers/0/metadata/sasl, value: scram_sha512}
      - {op: add, path: /spec/triggers/0/authenticationRef, value: {name: kafka}}

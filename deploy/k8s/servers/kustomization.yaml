# One node each of Kafka, PostgreSQL and Qdrant, so each keeps a single copy of its data.
namespace: newsprism
resources: [../../postgres, kafka.yaml, postgres.yaml, qdrant.yaml]
components: [../components/restricted]

configMapGenerator:
  - name: kafka
    literals:  # setting any property discards all of the image's defaults
      - KAFKA_NODE_ID=1
      - KAFKA_PROCESS_ROLES=broker,controller
      - KAFKA_LISTENERS=PLAINTEXT://:9092,CONTROLLER://localhost:9093
      - KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://kafka.newsprism.svc:9092
      - KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      - KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER
      - KAFKA_CONTROLLER_QUORUM_VOTERS=1@localhost:9093
      - KAFKA_LOG_DIRS=/var/lib/kafka/data/log  # a volume's root holds lost+found, which Kafka refuses
      - KAFKA_AUTO_CREATE_TOPICS_ENABLE=false
      - KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1
      - KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR=1
      - KAFKA_TRANSACTION_STATE_LOG_MIN_ISR=1
      - KAFKA_HEAP_OPTS=-Xmx512m

# Replicas follow consumer lag. The tracker has one writer, so it is not scaled.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources: [scalers.yaml]

patches:
  - target: {kind: ScaledObject}
    patch: |
      - {op: add, path: /spec/minReplicaCount, value: 1}
      - {op: add, path: /spec/maxReplicaCount, value: 6}  # a topic's partitions
      - {op: add, path: /spec/triggers/0/metadata/bootstrapServersFromEnv, value: NEWSPRISM_KAFKA}
      - {op: add, path: /spec/triggers/0/metadata/offsetResetPolicy, value: earliest}
      # The oldest protocol that Kafka 4 speaks. KEDA's default is older.
      - {op: add, path: /spec/triggers/0/metadata/version, value: 2.1.0}

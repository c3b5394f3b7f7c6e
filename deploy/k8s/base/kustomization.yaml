# The six stages, the notifier and the console. Each has a file, and patches/ holds what they share.
namespace: newsprism

resources:
  - namespace.yaml
  - models.yaml
  - network.yaml
  - embedder.yaml
  - gate.yaml
  - classifier.yaml
  - translator.yaml
  - clusterer.yaml
  - tracker.yaml
  - notifier.yaml
  - console.yaml

components: [../components/restricted]

patches:
  - path: patches/pod.yaml
    target: {kind: Deployment}
  - path: patches/stage.yaml
    target: {kind: Deployment, labelSelector: role=stage}
  - path: patches/state-secrets.yaml
    target: {kind: Deployment, name: clusterer|tracker|notifier|console}

images:
  - {name: newsprism, newTag: 0.3.0}

# Any NEWSPRISM_* setting goes here. A change restarts the pods.
configMapGenerator:
  - name: settings
    literals:
      - NEWSPRISM_KAFKA=kafka.newsprism.svc:9092  # in full, since KEDA asks from its own namespace
      - NEWSPRISM_DATABASE_URL=postgresql://newsprism@postgres/newsprism  # the password is PGPASSWORD
      - NEWSPRISM_QDRANT_URL=http://qdrant:6333
      - NEWSPRISM_STATE=/data/state
      - NEWSPRISM_MODEL=europe

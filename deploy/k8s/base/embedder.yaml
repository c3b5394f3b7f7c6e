apiVersion: apps/v1
kind: Deployment
metadata:
  name: embedder
  labels: {role: stage}
spec:
  selector:
    matchLabels: {app: embedder}
  template:
    metadata:
      labels: {app: embedder, role: stage}
    spec:
      containers:
        - name: newsprism
          args: [serve, embedder]
          resources:
            requests: {cpu: 1, memory: 576Mi}
            limits: {cpu: 2, memory: 1536Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: embedder
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: embedder}

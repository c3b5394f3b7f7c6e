apiVersion: apps/v1
kind: Deployment
metadata:
  name: clusterer
  labels: {role: stage}
spec:
  selector:
    matchLabels: {app: clusterer}
  template:
    metadata:
      labels: {app: clusterer, role: stage}
    spec:
      containers:
        - name: newsprism
          args: [serve, clusterer]
          resources:
            requests: {cpu: 250m, memory: 640Mi}
            limits: {cpu: 2, memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: clusterer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: clusterer}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: tracker
  labels: {role: stage}
spec:
  replicas: 2  # one writes, and the other stands by
  selector:
    matchLabels: {app: tracker}
  template:
    metadata:
      labels: {app: tracker, role: stage}
    spec:
      containers:
        - name: newsprism
          args: [serve, tracker]
          resources:
            requests: {cpu: 200m, memory: 640Mi}
            limits: {cpu: 1, memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tracker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: tracker}

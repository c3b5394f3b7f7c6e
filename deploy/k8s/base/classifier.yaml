apiVersion: apps/v1
kind: Deployment
metadata:
  name: classifier
  labels: {role: stage}
spec:
  selector:
    matchLabels: {app: classifier}
  template:
    metadata:
      labels: {app: classifier, role: stage}
    spec:
      containers:
        - name: newsprism
          args: [serve, classifier]
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: 1, memory: 512Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: classifier
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: classifier}

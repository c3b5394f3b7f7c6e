apiVersion: apps/v1
kind: Deployment
metadata:
  name: translator
  labels: {role: stage}
spec:
  selector:
    matchLabels: {app: translator}
  template:
    metadata:
      labels: {app: translator, role: stage}
    spec:
      containers:
        - name: newsprism
          args: [serve, translator]
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: 1, memory: 256Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: translator
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: translator}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: gate
  labels: {role: stage}
spec:
  selector:
    matchLabels: {app: gate}
  template:
    metadata:
      labels: {app: gate, role: stage}
    spec:
      containers:
        - name: newsprism
          args: [serve, gate]
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: 1, memory: 512Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gate
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: gate}

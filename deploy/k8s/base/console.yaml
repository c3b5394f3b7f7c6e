apiVersion: apps/v1
kind: Deployment
metadata:
  name: console
  labels: {role: console}
spec:
  strategy: {type: Recreate}  # two at once would each poll the feeds
  selector:
    matchLabels: {app: console}
  template:
    metadata:
      labels: {app: console, role: console}
    spec:
      containers:
        - name: newsprism
          args: [console, --host, 0.0.0.0, --port, "8000"]
          env:
            - name: NEWSPRISM_TOKEN
              valueFrom:
                secretKeyRef: {name: newsprism, key: NEWSPRISM_TOKEN}
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /live, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 896Mi}
            limits: {cpu: 2, memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: console
spec:
  selector: {app: console}
  ports:
    - {name: http, port: 8000}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: console
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: console}

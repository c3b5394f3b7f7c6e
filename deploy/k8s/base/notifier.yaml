apiVersion: apps/v1
kind: Deployment
metadata:
  name: notifier
  labels: {role: notifier}
spec:
  replicas: 1
  strategy: {type: Recreate}  # old and new replicas could define different default destinations
  selector:
    matchLabels: {app: notifier}
  template:
    metadata:
      labels: {app: notifier, role: notifier}
    spec:
      containers:
        - name: newsprism
          args: [notifier]
          env:  # no other container gets these, so the console sends nothing
            - name: NEWSPRISM_WEBHOOK_URL
              valueFrom:
                secretKeyRef: {name: newsprism, key: NEWSPRISM_WEBHOOK_URL, optional: true}
            - name: NEWSPRISM_DESTINATION
              valueFrom:
                secretKeyRef: {name: newsprism, key: NEWSPRISM_DESTINATION, optional: true}
          ports:
            - {name: http, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /ready, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 896Mi}
            limits: {cpu: 1, memory: 2Gi}
---
# For Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: notifier
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: notifier}
  ports:
    - {name: metrics, port: 9464, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: notifier
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: notifier}

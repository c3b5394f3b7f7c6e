apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-stage
spec:
  template:
    spec:
      containers:
        - name: newsprism
          ports:
            - {name: http, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /ready, port: http}
            timeoutSeconds: 5
      topologySpreadConstraints:  # a stage's replicas prefer different nodes
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {role: stage}
          matchLabelKeys: [app]

apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  template:
    spec:
      containers:
        - name: newsprism
          env:
            - name: NEWSPRISM_KAFKA_USERNAME
              valueFrom:
                secretKeyRef: {name: newsprism, key: NEWSPRISM_KAFKA_USERNAME}
            - name: NEWSPRISM_KAFKA_PASSWORD
              valueFrom:
                secretKeyRef: {name: newsprism, key: NEWSPRISM_KAFKA_PASSWORD}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: services-that-use-the-state
spec:
  template:
    spec:
      containers:
        - name: newsprism
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: newsprism, key: DATABASE_PASSWORD}
            - name: NEWSPRISM_QDRANT_API_KEY
              valueFrom:
                secretKeyRef: {name: newsprism, key: NEWSPRISM_QDRANT_API_KEY}

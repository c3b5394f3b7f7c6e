apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: qdrant
spec:
  serviceName: qdrant
  selector:
    matchLabels: {app: qdrant}
  template:
    metadata:
      labels: {app: qdrant}
    spec:
      containers:
        - name: qdrant
          image: qdrant/qdrant:v1.19.1-unprivileged
          env:
            - {name: QDRANT__TELEMETRY_DISABLED, value: "true"}
            - {name: QDRANT__STORAGE__SNAPSHOTS_PATH, value: /qdrant/storage/snapshots}
            - {name: QDRANT_INIT_FILE_PATH, value: /tmp/initialized}
            - name: QDRANT__SERVICE__API_KEY
              valueFrom:
                secretKeyRef: {name: newsprism, key: NEWSPRISM_QDRANT_API_KEY}
          ports:
            - {name: http, containerPort: 6333}
          startupProbe: {httpGet: {path: /livez, port: http}, failureThreshold: 180}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /livez, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 8Gi}
          volumeMounts:
            - {name: data, mountPath: /qdrant/storage}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: qdrant
spec:
  selector: {app: qdrant}
  ports:
    - {name: http, port: 6333}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: qdrant
spec:
  podSelector:
    matchLabels: {app: qdrant}
  ingress:
    - ports: [{port: http}]
      from:
        - podSelector:
            matchExpressions:
              - {key: app, operator: In, values: [clusterer, tracker, notifier, console]}

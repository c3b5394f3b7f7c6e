apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: {app: postgres}
  template:
    metadata:
      labels: {app: postgres}
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: postgres
          image: postgres:17.10-bookworm
          args: [-c, shared_buffers=512MB, -c, max_wal_size=4GB, -c, max_connections=200]
          env:
            # A volume's root holds lost+found, which initdb refuses.
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: newsprism, key: DATABASE_PASSWORD}
            - name: GRAFANA_DATABASE_PASSWORD
              valueFrom:
                secretKeyRef: {name: newsprism, key: GRAFANA_DATABASE_PASSWORD}
          ports:
            - {name: postgres, containerPort: 5432}
          # The port opens only after init.sql has run.
          startupProbe: {tcpSocket: {port: postgres}, failureThreshold: 60}
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=newsprism]}
            timeoutSeconds: 5
          livenessProbe: {tcpSocket: {port: postgres}, failureThreshold: 6}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: init, mountPath: /docker-entrypoint-initdb.d}
            - {name: scratch, mountPath: /var/run/postgresql, subPath: run}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: init, configMap: {name: postgres}}
        - {name: scratch, emptyDir: {}}
        - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: {app: postgres}
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postgres
spec:
  podSelector:
    matchLabels: {app: postgres}
  ingress:
    - ports: [{port: postgres}]
      from:
        - podSelector:
            matchExpressions:
              - {key: app, operator: In, values: [clusterer, tracker, notifier, console, grafana]}

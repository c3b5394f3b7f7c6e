apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: grafana
spec:
  serviceName: grafana
  selector:
    matchLabels: {app: grafana}
  template:
    metadata:
      labels: {app: grafana}
    spec:
      containers:
        - name: grafana
          image: grafana/grafana:12.4.13
          env:
            - name: GF_SECURITY_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef: {name: newsprism, key: GRAFANA_PASSWORD}
            - name: GRAFANA_DATABASE_PASSWORD
              valueFrom:
                secretKeyRef: {name: newsprism, key: GRAFANA_DATABASE_PASSWORD}
            - {name: GRAFANA_DATABASE_HOST, value: "postgres:5432"}
            - {name: GRAFANA_DATABASE_SSLMODE, value: disable}
          ports:
            - {name: http, containerPort: 3000}
          startupProbe: {httpGet: {path: /api/health, port: http}, failureThreshold: 30}
          readinessProbe: {httpGet: {path: /api/health, port: http}, timeoutSeconds: 5}
          livenessProbe: {tcpSocket: {port: http}, failureThreshold: 6}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: settings, mountPath: /etc/grafana/grafana.ini, subPath: grafana.ini}
            - name: settings
              mountPath: /etc/grafana/provisioning/datasources/datasource.yml
              subPath: datasource.yml
            - name: settings
              mountPath: /etc/grafana/provisioning/dashboards/provider.yml
              subPath: provider.yml
            - {name: dashboards, mountPath: /etc/grafana/dashboards}
            - {name: data, mountPath: /var/lib/grafana}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: grafana}}
        - {name: dashboards, configMap: {name: grafana-dashboards}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: grafana
spec:
  selector: {app: grafana}
  ports:
    - {name: http, port: 3000}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: grafana
spec:
  podSelector:
    matchLabels: {app: grafana}
  ingress:
    - ports: [{port: http}]
      from:
        - namespaceSelector:
            matchLabels: {newsprism/client: "true"}

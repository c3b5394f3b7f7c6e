apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kafka
spec:
  serviceName: kafka
  selector:
    matchLabels: {app: kafka}
  template:
    metadata:
      labels: {app: kafka}
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: kafka
          image: apache/kafka:4.1.1
          envFrom: [{configMapRef: {name: kafka}}]
          ports:
            - {name: kafka, containerPort: 9092}
          startupProbe: {tcpSocket: {port: kafka}, failureThreshold: 60}
          readinessProbe: {tcpSocket: {port: kafka}}
          livenessProbe: {tcpSocket: {port: kafka}, failureThreshold: 6}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/kafka/data}
            - {name: scratch, mountPath: /opt/kafka/config, subPath: config}
            - {name: scratch, mountPath: /opt/kafka/logs, subPath: logs}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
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
  name: kafka
spec:
  selector: {app: kafka}
  ports:
    - {name: kafka, port: 9092}
---
# This broker asks for no login, so the policy is its only guard.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kafka
spec:
  podSelector:
    matchLabels: {app: kafka}
  ingress:
    - ports: [{port: kafka}]
      from:
        - podSelector:  # the console's pod is where an operator runs `produce` and `dead-letters`
            matchExpressions: [{key: role, operator: In, values: [stage, console]}]
        - namespaceSelector:
            matchLabels: {newsprism/client: "true"}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: keda}

# These let pods reach your servers' ports. Add a `to` with their addresses to narrow them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: servers
spec:
  podSelector:
    matchExpressions: [{key: role, operator: In, values: [stage, notifier, console]}]
  policyTypes: [Egress]
  egress:
    - ports: [{port: 9093}, {port: 5432}, {port: 6333}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: grafana-database
spec:
  podSelector:
    matchLabels: {app: grafana}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5432}]
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: kafka
spec:
  secretTargetRef:
    - {parameter: username, name: newsprism, key: NEWSPRISM_KAFKA_USERNAME}
    - {parameter: password, name: newsprism, key: NEWSPRISM_KAFKA_PASSWORD}

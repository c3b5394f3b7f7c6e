# Resolves to every replica of every stage, for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: stages
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {role: stage}
  ports:
    - {name: metrics, port: 9464, targetPort: http}
---
# Deny ingress by default. Allow egress to DNS and within the namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: isolate
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to: [{podSelector: {}}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
# HTTPS egress, for the encoder's download, feeds, destinations and googletrans.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: public-https
spec:
  podSelector:
    matchExpressions: [{key: role, operator: In, values: [stage, notifier, console]}]
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}]
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
---
# The console may also poll feeds over plain HTTP. The policy's name is kept, because
# `kubectl apply` would leave a renamed policy in force.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: feeds-and-mail
spec:
  podSelector:
    matchLabels: {role: console}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 80}]
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
---
# The notifier may also post to webhooks over plain HTTP, and send mail.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: destinations
spec:
  podSelector:
    matchLabels: {role: notifier}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 80}, {port: 25}, {port: 465}, {port: 587}]
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
---
# Prometheus, and namespaces labelled as clients, may reach the console and the metrics.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: http
spec:
  podSelector:
    matchExpressions: [{key: role, operator: In, values: [stage, notifier, console]}]
  ingress:
    - ports: [{port: http}]
      from:
        - podSelector:
            matchLabels: {app: prometheus}
        - namespaceSelector:
            matchLabels: {newsprism/client: "true"}

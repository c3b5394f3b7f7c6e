apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: grafana
  namespace: newsprism
spec:
  template:
    spec:
      containers:
        - name: grafana
          env:
            - {name: GRAFANA_DATABASE_HOST, value: "postgres.example.com:5432"}
            - {name: GRAFANA_DATABASE_SSLMODE, value: require}

apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData: {timeInterval: 15s}  # the scrape interval

  # Grafana fills in the variables from its environment. The role can only read; see init.sql.
  - name: PostgreSQL
    uid: postgresql
    type: grafana-postgresql-datasource
    access: proxy
    url: $GRAFANA_DATABASE_HOST
    user: grafana
    secureJsonData:
      password: $GRAFANA_DATABASE_PASSWORD
    jsonData:
      database: newsprism
      sslmode: $GRAFANA_DATABASE_SSLMODE
      maxOpenConns: 8
      maxIdleConns: 2
      maxIdleConnsAuto: false

configMapGenerator:
  - name: grafana
    files: [grafana.ini, datasource.yml, provider.yml]
  - name: grafana-dashboards
    files: [dashboards/operator.json, dashboards/analyst.json]

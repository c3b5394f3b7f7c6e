apiVersion: 1
providers:
  - name: newsprism
    folder: newsprism
    type: file
    options: {path: /etc/grafana/dashboards}

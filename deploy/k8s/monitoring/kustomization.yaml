# Prometheus and Grafana, with the same settings, alerts and dashboards as in Compose.
namespace: newsprism
resources: [../../prometheus, ../../grafana, prometheus.yaml, grafana.yaml]
components: [../components/restricted]

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: newsprism
    # Each name resolves to every replica: a network name in Compose, a Service in Kubernetes.
    dns_sd_configs:
      - {names: [stages, notifier], type: A, port: 9464, refresh_interval: 5s}

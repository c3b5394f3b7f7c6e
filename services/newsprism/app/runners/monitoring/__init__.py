"""Prometheus metrics and health checks for the Kafka services."""

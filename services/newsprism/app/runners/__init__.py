"""The embedded runner and the Kafka runner, which drive the same stages."""

"""The Kafka runner. `service` implements the delivery guarantees."""

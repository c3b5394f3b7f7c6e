"""Storage of watches, briefings, destinations and the message queue."""

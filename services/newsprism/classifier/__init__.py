"""The classifier service, which assigns known topics to articles."""

"""The gate service, which separates articles on known topics from new ones."""

"""Training, evaluation and incremental updates of models."""

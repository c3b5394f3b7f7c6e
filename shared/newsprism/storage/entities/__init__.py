"""The stored entities, their spellings, and their mentions in articles."""

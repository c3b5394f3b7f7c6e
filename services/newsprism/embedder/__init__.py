"""The embedder service: language detection, key sentence selection, embedding and tagging."""

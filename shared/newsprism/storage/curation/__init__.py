"""Storage of curation decisions."""

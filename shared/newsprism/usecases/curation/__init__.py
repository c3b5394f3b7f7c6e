"""Curation: each decision is validated, applied in one transaction, published and reversible."""

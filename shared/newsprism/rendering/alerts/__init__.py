"""Alerts and digests as documents, markup and Atom feeds."""

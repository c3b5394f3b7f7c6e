"""The query language: syntax, parser and term patterns."""

"""Use cases for client reports."""

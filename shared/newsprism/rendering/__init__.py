"""Tables, spreadsheets, digests and reports."""

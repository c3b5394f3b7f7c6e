"""The tables of files that were uploaded to the console."""

from sqlalchemy import Column, Double, LargeBinary, Table, Text

from newsprism.storage.schema.base import metadata, primary_key, required_column

uploads = Table(
    "uploads",
    metadata,
    primary_key("id", Text),
    required_column("created_at", Double),
    required_column("status", Text),
    required_column("progress", Text),  # a JSON object
    Column("options", Text),  # a JSON object: the settings with which the file is read
)

# A separate table, because SQLite rewrites a whole row on each update of the progress.
upload_files = Table(
    "upload_files",
    metadata,
    primary_key("id", Text),
    required_column("content", LargeBinary),  # deleted when the upload finishes
)

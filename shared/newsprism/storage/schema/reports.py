"""The tables of what an analyst adds to a project's client reports."""

from sqlalchemy import Column, LargeBinary, Table, Text

from newsprism.storage.schema.base import metadata, primary_key, project_column, required_column

report_brandings = Table(
    "report_brandings",
    metadata,
    project_column(primary_key=True),
    Column("client", Text),
    Column("logo", LargeBinary),  # a PNG image
)

report_commentaries = Table(
    "report_commentaries",
    metadata,
    project_column(primary_key=True),
    primary_key("key", Text),  # a digest of the report's period and clients
    required_column("text", Text),
)

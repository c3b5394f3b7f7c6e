"""The table of each project's outlets."""

from sqlalchemy import BigInteger, Column, Integer, Table, Text

from newsprism.storage.schema.base import metadata, primary_key, project_column, required_column

outlets = Table(
    "outlets",
    metadata,
    project_column(primary_key=True),
    primary_key("position", Integer),  # the order in the imported file
    required_column("name", Text),
    Column("site", Text),
    Column("country", Text),
    Column("tier", Integer),
    Column("audience", BigInteger),
)

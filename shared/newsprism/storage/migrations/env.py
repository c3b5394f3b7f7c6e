"""Alembic's entry point, which runs revisions on the connection that `run_alembic` passes."""

from alembic import context

from newsprism.storage.schema import metadata

connection = context.config.attributes["connection"]
context.configure(connection, target_metadata=metadata, render_as_batch=True)
context.run_migrations()

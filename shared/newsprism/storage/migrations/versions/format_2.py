"""Format 2 is the first in SQL, and the base of later revisions."""

revision = "2"
down_revision = None


def upgrade() -> None:
    """No SQL database is older: new ones are created from `schema`, and stamped with the head."""

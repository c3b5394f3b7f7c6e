"""A model change in a two-phase commit, whose coordinator is a state's database.

The change is first written to `prepared.json`, which no reader uses. The decision's row in the
database is the commit record. Once that exists, the prepared index replaces `model.json`.
"""

from collections.abc import Callable
from pathlib import Path

import msgspec

from newsprism.errors import NewsprismError
from newsprism.models.summary import Index

PREPARED_FILE = "prepared.json"


class Coordinator(msgspec.Struct, frozen=True):
    """Identifies the commit record of a prepared change."""

    decision_id: str
    state_id: str
    sqlite_path: str | None  # None for PostgreSQL, whose URL may contain a password


class PreparedChange(msgspec.Struct, frozen=True):
    coordinator: Coordinator
    index: Index


# Returns whether the decision was committed, or None if its database cannot be read.
CommitCheck = Callable[[Coordinator], bool | None]


def read_prepared(directory: Path) -> PreparedChange | None:
    try:
        return msgspec.json.decode((directory / PREPARED_FILE).read_bytes(), type=PreparedChange)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise NewsprismError(f"{directory / PREPARED_FILE} is corrupt: {error}") from error

"""Use cases for API keys, each of which acts in one project."""

import hashlib
import secrets
import time

from msgspec import Struct

from newsprism.core.access import Actor, Permission, derive_id, require_permission
from newsprism.errors import Conflict, InvalidInput, NotFound
from newsprism.storage import api_keys as storage
from newsprism.storage.api_keys import ApiKey
from newsprism.storage.database import Database
from newsprism.storage.queries.reader import Reader
from newsprism.text.single_line import to_single_line
from newsprism.usecases.changes import begin_change
from newsprism.usecases.watches import validate_name

KEY_PREFIX = "npk_"
MAX_KEYS = 100  # Active keys per project.

_READ_PERMISSIONS: frozenset[Permission] = frozenset({"view", "read"})


class CreatedApiKey(Struct):
    key: ApiKey
    secret: str  # The bearer token. It is not stored, so it cannot be shown again.


def list_api_keys(reader: Reader) -> list[ApiKey]:
    """Return the keys of `reader.project`, including the revoked ones."""
    require_permission("administer")
    return storage.read_api_keys(reader.connection, project=reader.project)


def add_api_key(database: Database, name: str, read_only: bool = False) -> CreatedApiKey:
    """Create a key that reads the news and, unless `read_only`, changes what the project owns."""
    if not (name := validate_name(name)):
        raise InvalidInput("a key requires a name")
    with begin_change(database, "administer") as change:
        active = storage.read_api_keys(change.connection, project=change.project, revoked_at=None)
        if any(derive_id(key.name) == derive_id(name) for key in active):
            raise Conflict(f"key {name} already exists: revoke it, or choose another name")
        if len(active) >= MAX_KEYS:
            raise InvalidInput(f"at most {MAX_KEYS} keys are allowed: revoke one first")
        id = secrets.token_hex(6)
        secret = f"{KEY_PREFIX}{id}_{secrets.token_hex(32)}"
        storage.insert_api_key(
            change.connection,
            id=id,
            project=change.project,
            name=name,
            digest=_hash_secret(secret),
            read_only=read_only,
            created_at=time.time(),
        )
        change.record(f"added the {'read-only ' * read_only}key {name} to {change.project}")
        return CreatedApiKey(storage.read_api_keys(change.connection, id=id)[0], secret)


def revoke_api_key(database: Database, id_or_name: str) -> ApiKey:
    name = derive_id(to_single_line(id_or_name))
    with begin_change(database, "administer") as change:
        connection = change.connection
        for key in storage.read_api_keys(connection, project=change.project, revoked_at=None):
            if name in (key.id, derive_id(key.name)):
                storage.mark_revoked(connection, key.id, time.time())
                change.record(f"revoked the key {key.name} of {change.project}")
                return storage.read_api_keys(connection, id=key.id)[0]
    # The message omits the value, which may be the secret.
    raise NotFound(f"the project {change.project} has no active key with this id or name")


def authenticate_api_key(reader: Reader, secret: str) -> Actor | None:
    """Return the actor of `secret`, or None unless it is an active key."""
    columns = {"digest": _hash_secret(secret), "revoked_at": None}
    for key in storage.read_api_keys(reader.connection, **columns):
        return Actor(
            name=f"{key.name} (key)",
            project=key.project,
            permissions=_READ_PERMISSIONS if key.read_only else _READ_PERMISSIONS | {"edit"},
            projects=(key.project,),
        )
    return None


def _hash_secret(secret: str) -> str:
    """Hash without stretching, which a random secret of 256 bits does not need."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

"""Use cases that authenticate a user, by password or by an OpenID Connect identity."""

import math
import time

from newsprism.core.access import derive_id, get_actor
from newsprism.core.events import compute_digest
from newsprism.errors import Forbidden, Throttled, Unauthenticated
from newsprism.storage import users as storage
from newsprism.storage.changes import insert_change
from newsprism.storage.database import Database
from newsprism.storage.users import User
from newsprism.text.single_line import to_single_line
from newsprism.usecases.accounts.passwords import hash_password, verify_password
from newsprism.usecases.accounts.users import get_user, replace_password

# After `FREE_ATTEMPTS` failures for a name, each further one doubles the delay. Times in seconds.
FREE_ATTEMPTS = 5
MIN_DELAY, MAX_DELAY = 30, 900
FAILURE_EXPIRY = 86_400


def authenticate_password(database: Database, name: str, password: str) -> User:
    """Return the user, or raise `Unauthenticated` or `Throttled`, also for an unknown `name`."""
    id, now = derive_id(to_single_line(name)), time.time()
    attempt_id = compute_digest(id)
    # The attempt counts as failed in advance, so that concurrent attempts are limited too.
    with database.write() as connection:
        storage.delete_failures_before(connection, now - FAILURE_EXPIRY)
        failures, attempted_at = storage.read_failures(connection, attempt_id)
        if (remaining := attempted_at + _compute_delay(failures) - now) > 0:
            raise Throttled("too many failed sign-ins for this name", math.ceil(remaining))
        storage.write_failures(connection, attempt_id, failures + 1, now)
        rows = storage.read_credentials(connection, id)
    if not verify_password(rows[0].password_hash if rows else None, password):
        raise Unauthenticated("the name or the password is wrong")
    with database.write() as connection:
        storage.delete_failures(connection, attempt_id)
        return get_user(connection, id)


def authenticate_identity(database: Database, name: str, issuer: str, subject: str) -> User:
    """Return the user whose `name` the provider has verified.

    The first sign-in binds the account to `subject`, so a reassigned name does not inherit it.
    """
    identity = compute_digest(issuer, subject)
    with database.write() as connection:
        for row in storage.read_credentials(connection, derive_id(to_single_line(name))):
            user = get_user(connection, row.id)
            # Case folding equates some distinct addresses outside ASCII, such as ß and ss.
            is_same_name = name == user.name or (name + user.name).isascii()
            if is_same_name and row.identity in (None, identity):
                storage.update_user_row(connection, row.id, identity=identity)
                return user
    raise Unauthenticated(f"{to_single_line(name)[:100]} has no account here: ask an admin")


def change_own_password(database: Database, current_password: str, password: str) -> User:
    """Replace the actor's password, and end all of their sessions."""
    if (id := get_actor().user_id) is None:
        raise Forbidden("only a signed-in user has a password to change")
    password_hash = hash_password(password)
    user = authenticate_password(database, id, current_password)
    with database.write() as connection:
        replace_password(connection, id, password_hash)
        insert_change(connection, None, user.name, "changed their password")
    return user


def _compute_delay(failures: int) -> float:
    doublings = min(failures - FREE_ATTEMPTS, 10)
    return min(MIN_DELAY * 2.0**doublings, MAX_DELAY) if doublings >= 0 else -math.inf

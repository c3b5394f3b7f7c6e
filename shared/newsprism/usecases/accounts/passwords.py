"""Password hashing with Argon2id, at the default cost of argon2-cffi."""

import threading
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from newsprism.errors import InvalidInput

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 10, 1000

HASHER = PasswordHasher()
_HASHING_SLOTS = threading.Semaphore(2)  # Each hash allocates 64 MiB.


def hash_password(password: str) -> str:
    """Validate a new `password`, and return its hash."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InvalidInput(
            f"a password must have {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,} characters"
        )
    with _HASHING_SLOTS:
        return HASHER.hash(_encode_password(password))


def verify_password(password_hash: str | None, password: str) -> bool:
    """Return whether `password` matches. Without a `password_hash`, take as long to fail."""
    with _HASHING_SLOTS:
        if password_hash is None:
            HASHER.hash(_encode_password(password))
            return False
        try:
            return HASHER.verify(password_hash, _encode_password(password))
        except (VerificationError, InvalidHashError):
            return False


def _encode_password(password: str) -> bytes:
    """Normalise `password`, because keyboards differ in how they compose accents and Hangul."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")

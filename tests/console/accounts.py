"""Users for tests, and clients that are signed in."""

from contextlib import contextmanager
from unittest import mock

from argon2 import PasswordHasher, profiles

from newsprism.usecases.accounts import passwords

PASSWORD = "correct horse battery"


@contextmanager
def use_cheap_hashing():
    with mock.patch.object(passwords, "HASHER", PasswordHasher.from_parameters(profiles.CHEAPEST)):
        yield


def sign_in(client, name, password=PASSWORD):
    return client.post("/login", data={"name": name, "password": password}, follow_redirects=False)

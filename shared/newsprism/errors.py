"""Errors that a user or an operator can fix, each reported in one line.

A use case raises a subclass of `NotFound`, `Conflict` or `InvalidInput` that carries its subject.
Each front end maps these bases to an exit status or an HTTP status.
"""


class NewsprismError(Exception):
    """The base error. Its message names the cause and any remedy, and holds no article text."""


class BadRecord(NewsprismError):
    """One record or request is rejected. The rest of its batch is still processed."""


class NotFound(BadRecord):
    """No stored object has the requested id or name."""


class Conflict(BadRecord):
    """A well-formed request conflicts with the stored state, such as a name that is in use."""


class InvalidInput(BadRecord):
    """An argument is malformed or out of range."""


class Forbidden(BadRecord):
    """The acting user or key lacks a permission."""


class Unauthenticated(BadRecord):
    """The credentials are missing or wrong."""


class Throttled(BadRecord):
    """An operation has been attempted too often, and is accepted after `retry_after` seconds."""

    def __init__(self, reason: str, retry_after: int) -> None:
        super().__init__(f"{reason}: try again in {retry_after} seconds")
        self.retry_after = retry_after


class Unavailable(NewsprismError):
    """A broker, store or disk is failing. The input is valid, so the operation can be retried."""


class LeaseLost(Unavailable):
    """Another process holds the writer's lease, so the transaction was rolled back."""


class NoState(NewsprismError):
    """The state to be read has not been created yet."""

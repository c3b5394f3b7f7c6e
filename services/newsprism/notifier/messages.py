"""Outgoing messages and delivery errors."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from newsprism.errors import NewsprismError
from newsprism.rendering.alerts.documents import Document

MessageType = Literal["watch", "emerging", "crisis", "briefing", "report", "test"]
# "destination" and "recipient" errors are retried. "permanent" is final for one recipient.
ErrorScope = Literal["destination", "recipient", "permanent"]


class Attachment(NamedTuple):
    name: str
    media_type: str
    content: bytes


class Message(NamedTuple):
    id: str
    type: MessageType
    document: Document
    fields: dict[str, Any]  # Additional fields of the webhook payload.
    create_attachment: Callable[[], Attachment] | None = None  # Called only for email.


class DeliveryError(Exception):
    """A destination rejected a message. `reason` must be safe to store, log and display."""

    def __init__(
        self, reason: str, retry_after: float = 0, scope: ErrorScope = "destination"
    ) -> None:
        super().__init__(reason)
        self.retry_after = retry_after  # The delay requested by the destination, in seconds.
        self.scope = scope


def describe_error(error: Exception) -> str:
    """Return the message of `error`, or only its type if the message may quote an article."""
    return str(error) if isinstance(error, NewsprismError | OSError) else type(error).__name__

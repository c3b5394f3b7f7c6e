"""The destinations that the operator has configured."""

import re
from collections.abc import Sequence
from typing import Any, Protocol
from uuid import uuid4

from newsprism.errors import NewsprismError
from newsprism.notifier.messages import DeliveryError, Message, MessageType
from newsprism.rendering.alerts.documents import Document, make_line
from newsprism.settings.alerts import WEBHOOK_DESTINATION, AlertSettings, is_http_url

# Mattermost rejects the webhook payload, and Apprise does not recognise its native URLs.
_MATTERMOST_URL = re.compile(r"^http(s?)://(.+)/hooks/([a-z0-9]{26})/?$")


class Destination(Protocol):
    service: str  # For example "Slack".
    batch_size: int  # The maximum number of articles or stories in one alert.
    recipients: dict[str, str]  # Labels that are safe to display, by recipient id.

    def split(self, message: Message, /) -> Sequence[Any]:
        """Return `message` as the parts that `send` accepts."""

    def send(self, part: Any, recipient_id: str, /) -> None:
        """Send `part` to one recipient, or raise `DeliveryError`."""


def create_destinations(settings: AlertSettings) -> dict[str, Destination]:
    """Return the destinations by name, the default first, without connecting to them."""
    return {name: _create(name, url) for name, url in settings.destination_urls().items()}


def send_document(
    settings: AlertSettings, name: str | None, type: MessageType, document: Document
) -> str:
    """Send `document` once, bypassing the queue, and return the destination's name."""
    urls = settings.destination_urls()
    name = (name or next(iter(urls), "")).lower()
    if name not in urls:
        defined = f" (defined: {', '.join(urls)})" if urls else ""
        raise NewsprismError(f"unknown destination{defined}: use --destination NAME=URL")
    destination = _create(name, urls[name])
    parts, errors = destination.split(Message(uuid4().hex, type, document, {})), []
    for recipient_id in destination.recipients:
        try:
            for part in parts:
                destination.send(part, recipient_id)
        except DeliveryError as error:
            errors.append(describe_failure(destination, recipient_id, error))
            if error.scope == "destination":
                break
    if errors:
        raise NewsprismError(f"cannot send to {name}: {'; '.join(errors)}")
    return name


def send_test_message(settings: AlertSettings, name: str | None) -> str:
    line = make_line("text", "Alerts and briefings from newsprism reach this destination.")
    return send_document(settings, name, "test", Document("Test message", [[line]]))


def describe_failure(destination: Destination, recipient_id: str, error: DeliveryError) -> str:
    """Return the reason of `error`, naming the recipient if it affects only one of several."""
    is_specific = len(destination.recipients) > 1 and error.scope != "destination"
    return f"{error} for {destination.recipients[recipient_id]}" if is_specific else str(error)


def _create(name: str, url: str) -> Destination:
    from newsprism.notifier.webhook import Webhook

    if name == WEBHOOK_DESTINATION:
        return Webhook(url)

    from newsprism.notifier.apprise_destination import AppriseDestination

    # Apprise also recognises some native URLs, such as Slack and Teams webhooks.
    if destination := AppriseDestination.from_url(_MATTERMOST_URL.sub(r"mmost\1://\2/\3", url)):
        return destination
    if is_http_url(url):
        return Webhook(url)
    raise NewsprismError(
        f"Apprise cannot parse the URL of destination {name}: "
        "see https://appriseit.com/services/ for the formats"
    )

"""A destination that receives messages as JSON over HTTP POST."""

import httpx
import msgspec

from newsprism.core.events.base import SCHEMA_VERSION
from newsprism.notifier.messages import DeliveryError, Message
from newsprism.rendering.alerts import markup

TIMEOUT = 10.0  # seconds
MAX_RETRY_AFTER = 3600.0  # seconds


class Webhook:
    service = "webhook"
    batch_size = 20

    def __init__(self, url: str) -> None:
        self._url = url
        self.recipients = {"": "the webhook"}
        # Reuse saves 20 ms per message. Without keep-alive, the client needs no closing.
        self._client = httpx.Client(
            timeout=TIMEOUT, limits=httpx.Limits(max_keepalive_connections=0)
        )

    def split(self, message: Message) -> list[Message]:
        return [message]

    def send(self, message: Message, recipient_id: str) -> None:
        payload = {
            "schema_version": SCHEMA_VERSION,
            "id": message.id,
            "type": message.type,
            "text": markup.CHAT_TEXT.render(markup.prepend_title(message.document)),
            "total": 0,
            "stories": [],
            "watch": None,
            "articles": [],
        }
        body = msgspec.json.encode(payload | message.fields)
        headers = {"Content-Type": "application/json", "Idempotency-Key": message.id}
        try:
            # The response is streamed so that its body, which may be of any size, is never read.
            with self._client.stream("POST", self._url, content=body, headers=headers) as response:
                if not response.is_success:
                    raise DeliveryError(
                        f"HTTP {response.status_code}", _parse_retry_after(response)
                    )
        except httpx.TimeoutException:
            raise DeliveryError(f"timeout after {TIMEOUT:.0f} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError):
            raise DeliveryError("no connection") from None  # The error's text may quote the URL.


def _parse_retry_after(response: httpx.Response) -> float:
    seconds = response.headers.get("Retry-After", "")
    return min(float(seconds), MAX_RETRY_AFTER) if seconds.isdecimal() else 0

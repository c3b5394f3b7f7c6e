"""Email and chat destinations, delivered through Apprise."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from functools import partial
from typing import Any, Self

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, OverflowMode
from apprise.attachment.memory import AttachMemory

from newsprism.core.events import compute_digest
from newsprism.notifier.messages import Attachment, DeliveryError, ErrorScope, Message
from newsprism.rendering.alerts import markup
from newsprism.rendering.alerts.documents import Document
from newsprism.text.single_line import to_single_line

Part = tuple[str, str, *tuple[Attachment, ...]]  # title, body and attachments

# Telegram takes 4,096 characters and Mattermost 4,000. Teams takes about 28 KB of JSON, in which
# a character may need six bytes.
MAX_CHAT_LENGTH = 4000
MAX_SLACK_BODY = 3500  # Slack splits a text of over 4,000 characters, which includes our title.

# The attribute that lists the recipients, for plugins that can send to each separately.
_RECIPIENT_LISTS = {
    "Email": "targets",
    "Mattermost": "targets",
    "Slack": "channels",
    "Telegram": "targets",
}
_AUTHENTICATION_CODES = "530", "534", "535", "538"
_POWER_PLATFORM = re.compile(r"workflows?://[^/]+\.(?:power|apps)platform\.", re.IGNORECASE)

_ASSET = AppriseAsset(
    app_id="newsprism",
    app_desc="newsprism",
    image_url_mask="",  # Without this, each recipient's chat client fetches Apprise's icon.
    image_url_logo="",
    async_mode=False,
    http_redirects=False,
)
_DIALECTS = {
    NotifyFormat.MARKDOWN: markup.CHAT_MARKDOWN,
    NotifyFormat.HTML: markup.CHAT_HTML,
    NotifyFormat.TEXT: markup.CHAT_TEXT,
}

_captured_log: ContextVar[list[str] | None] = ContextVar("captured", default=None)


def _filter_log_record(record: logging.LogRecord) -> bool:
    if (lines := _captured_log.get()) is None:
        return record.levelno >= logging.WARNING
    lines.append(record.getMessage())
    return False


# Apprise gives the cause of a failure only in its debug log, where it also quotes whole URLs.
logging.getLogger("apprise").setLevel(logging.DEBUG)
logging.getLogger("apprise").addFilter(_filter_log_record)


@contextmanager
def _capture_log() -> Iterator[list[str]]:
    """Collect Apprise's log messages within the block, and hide them from all handlers."""
    token = _captured_log.set(lines := list[str]())
    try:
        yield lines
    finally:
        _captured_log.reset(token)


class AppriseDestination:
    def __init__(self, plugin: NotifyBase) -> None:
        self._plugin = plugin
        self._kind = type(plugin).__name__.removeprefix("Notify")
        self._is_email = self._kind == "Email"
        self.service = {"Email": "email", "Workflows": "Teams"}.get(
            self._kind, str(plugin.service_name)
        )
        self.batch_size = 200 if self._is_email else 20
        # Telegram and email take HTML by default, which is the safer of their two formats.
        self._format = plugin.resolve_format()
        self._dialect = {"Mattermost": markup.MATTERMOST, "Workflows": markup.TEAMS}.get(
            self._kind, _DIALECTS[self._format]
        )
        self._limit = MAX_CHAT_LENGTH
        if self._kind not in ("Email", "Workflows"):  # Apprise understates the limits of these.
            self._limit = min(self._limit, plugin.body_maxlen)
            plugin.overflow_mode = OverflowMode.SPLIT
        if self._kind == "Slack":
            self._limit = min(self._limit, MAX_SLACK_BODY)
            # Apprise has no option for a message without an attachment.
            vars(plugin)["_send"] = partial(_send_slack_text, type(plugin)._send, plugin)  # type: ignore[attr-defined]
        self.recipients: dict[str, str] = {}
        self._senders: dict[str, Apprise] = {}
        for label, target, sender in _split_recipients(plugin, self._kind):
            id = compute_digest(target)[:12]
            self.recipients[id], self._senders[id] = label, Apprise(sender, asset=_ASSET)

    @classmethod
    def from_url(cls, url: str) -> Self | None:
        """Return the destination for `url`, or None if Apprise cannot parse it."""
        if _POWER_PLATFORM.match(url):  # Without `pa`, Apprise builds the obsolete path.
            url += "&pa=yes" if "?" in url else "?pa=yes"
        with _capture_log():
            plugin = Apprise.instantiate(url, asset=_ASSET)
            return cls(plugin) if plugin else None

    def split(self, message: Message) -> list[Part]:
        """Return the parts of `message`. Only email has an attachment."""
        document = message.document
        if self._is_email:
            files = [message.create_attachment()] if message.create_attachment else []
            return [(to_single_line(document.title), self._render_email(document), *files)]
        if self._plugin.title_maxlen <= 0:
            return [
                ("", body)
                for body in self._dialect.split(markup.prepend_title(document), self._limit)
            ]
        title = markup.escape_chat(to_single_line(document.title))
        bodies = self._dialect.split(list(document.blocks), self._limit)
        return [
            (f"{title} ({index}/{len(bodies)})" if len(bodies) > 1 else title, body)
            for index, body in enumerate(bodies, 1)
        ]

    def send(self, part: Part, recipient_id: str) -> None:
        title, body, *files = part
        attach: Any = [AttachMemory(file.content, file.name, file.media_type) for file in files]
        sender = self._senders[recipient_id]
        # With a declared format, Apprise does not look for mentions in a Slack message.
        with _capture_log() as log:
            if not sender.notify(body, title, body_format=self._format, attach=attach or None):
                raise _parse_error(log)

    def _render_email(self, document: Document) -> str:
        if self._format == NotifyFormat.HTML:
            return markup.render_html(document)
        return markup.CHAT_TEXT.render(list(document.blocks))


def _split_recipients(plugin: Any, kind: str) -> Iterator[tuple[str, str, NotifyBase]]:
    """Yield each recipient's label and address, and a plugin that sends to it alone."""
    attribute = _RECIPIENT_LISTS.get(kind, "")
    targets = list(getattr(plugin, attribute, ()))
    if kind == "Email":
        targets += [(plugin.names.get(name), name) for name in sorted(plugin.cc | plugin.bcc)]
        plugin.cc, plugin.bcc = set(), set()
    if not targets:
        yield "its recipient", "", plugin
    for index, target in enumerate(targets, 1):
        sender = copy(plugin)
        setattr(sender, attribute, [target])
        address = target[1] if kind == "Email" else repr(target)
        yield address if kind == "Email" else f"recipient {index}", address, sender


def _send_slack_text(
    send: Callable[..., Any], plugin: NotifyBase, url: str, payload: Any, **options: Any
) -> Any:
    """Move a legacy attachment, which Slack collapses past 700 characters, into `text`."""
    match payload:
        case {"attachments": [{"title": title, "text": text}], **rest}:
            text = f"*{title}*\n{text}" if payload["mrkdwn"] else f"{title}\n{text}"
            payload = rest | {"text": text, "unfurl_links": False, "unfurl_media": False}
    return send(plugin, url, payload, **options)


def _parse_error(log: Iterable[str]) -> DeliveryError:
    """Return the error in Apprise's `log` with a fixed message, since `log` may hold secrets."""
    text = "\n".join(line for line in log if "Payload" not in line)
    scope: ErrorScope = "destination"
    if status := re.search(r"error=(\d{3})\b", text):
        scope = "recipient" if status[1] in ("400", "403", "404") else scope
        return DeliveryError(f"HTTP {status[1]}", scope=scope)
    if status := re.search(r"(?:\(|refused: )([45]\d\d)\b", text):
        # A refused connection, login or sender is a configuration error, so it is retried.
        is_sender_refused = re.search(r"^Socket Exception: \(.*, '\S*'\)$", text, re.MULTILINE)
        if not (
            "onnection error" in text or is_sender_refused or status[1] in _AUTHENTICATION_CODES
        ):
            scope = "permanent" if status[1].startswith("5") else "recipient"
        return DeliveryError(f"SMTP {status[1]}", scope=scope)
    if re.search("Exception: .*(SSL|STARTTLS)", text):
        return DeliveryError("no secure connection")
    if "onnection error" in text:
        return DeliveryError("no connection")
    return DeliveryError("the service refused the message", scope="recipient")

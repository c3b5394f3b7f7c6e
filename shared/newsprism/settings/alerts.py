"""Destinations of alerts and briefings."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from newsprism.errors import NewsprismError
from newsprism.settings.base import SettingsGroup, setting

WEBHOOK_DESTINATION = "webhook"  # the destination that --webhook-url defines
NO_DESTINATION = "none"  # A watch with this destination sends no alerts.

DESTINATION_NAME = re.compile(r"[\w-]{1,40}")
_DEFINITION = re.compile(rf"(?P<name>{DESTINATION_NAME.pattern})=(?P<url>\w+://.+)")


@dataclass(frozen=True, kw_only=True)
class AlertSettings(SettingsGroup):
    destination: tuple[str, ...] = setting(
        (),
        "NAME=URL: a destination of alerts and briefings, such as "
        "desk=mailtos://USER:PASSWORD@example.com. Repeat it for more.",
        secret=True,
    )
    webhook_url: str | None = setting(
        None, "Post emerging stories and the matches of watches to this URL, as JSON.", secret=True
    )
    cooldown_minutes: float = setting(
        5.0, "Minimum interval between alerts for one watch, or for emerging stories.", minimum=0
    )
    console_url: str | None = setting(
        None, "The address at which readers reach the console, for links in messages."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "destination", tuple(self.destination))
        for name, url in (("webhook-url", self.webhook_url), ("console-url", self.console_url)):
            if url and not is_http_url(url):
                raise NewsprismError(f"{name} must look like https://HOST/PATH")
        self.destination_urls()

    def destination_urls(self) -> dict[str, str]:
        """Return each destination's URL by its name. The first destination is the default one."""
        urls = {WEBHOOK_DESTINATION: self.webhook_url} if self.webhook_url else {}
        for number, text in enumerate(self.destination, 1):
            # No message quotes the text, because a URL holds passwords and tokens.
            if not (definition := _DEFINITION.fullmatch(text.strip())):
                raise NewsprismError(
                    f"destination {number} must be NAME=URL, with a name of at most 40 letters, "
                    "digits and dashes, such as desk=mailtos://USER:PASSWORD@example.com"
                )
            name = definition["name"].lower()
            if name in (WEBHOOK_DESTINATION, NO_DESTINATION):
                raise NewsprismError(f"a destination cannot be called {name}: choose another name")
            if name in urls:
                raise NewsprismError(f"two destinations are called {name}")
            urls[name] = definition["url"]
        return urls


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_valid and url.lower().startswith(("http://", "https://")) and url.isprintable()

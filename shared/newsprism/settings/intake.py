"""Settings for reading input."""

from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from newsprism.errors import NewsprismError
from newsprism.settings.base import SettingsGroup, setting

ARTICLE_FIELDS = (
    "id", "title", "body", "url", "source", "country", "language", "published_at", "time", "labels",
)  # fmt: skip

DateOrder = Literal["day-first", "month-first"]
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)


@dataclass(frozen=True, kw_only=True)
class ZoneSettings(SettingsGroup):
    """The user's time zone."""

    timezone: str = setting(
        "UTC", "Zone of dates that name none, and of the times shown, such as Europe/Paris."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            self.zone()
        except (KeyError, ValueError, OSError):
            raise NewsprismError(
                f"timezone must be a name such as Europe/Paris, not {self.timezone!r}"
            ) from None

    def zone(self) -> tzinfo:
        return UTC if self.timezone.upper() == "UTC" else ZoneInfo(self.timezone)


@dataclass(frozen=True, kw_only=True)
class FieldSettings(ZoneSettings):
    """Settings that map a record to an article."""

    field: tuple[str, ...] = setting((), "Map a field, as OURS=THEIRS. May be repeated.")
    date_order: DateOrder | None = setting(
        None, "How to read a date such as 01/02/2027, if no other date in the file shows it."
    )

    def __post_init__(self) -> None:
        """Validate `field` now, so that an invalid mapping does not reject every record."""
        super().__post_init__()
        object.__setattr__(self, "field", tuple(self.field))
        for mapping in self.field:
            article_field, _, input_field = mapping.partition("=")
            if article_field not in ARTICLE_FIELDS or not input_field.strip():
                raise NewsprismError(
                    f"field must be OURS=THEIRS, with OURS one of {', '.join(ARTICLE_FIELDS)}, "
                    f"not {mapping!r}"
                )


@dataclass(frozen=True, kw_only=True)
class ReadSettings(FieldSettings):
    """Settings for parsing files and feeds."""

    encoding: str | None = setting(
        None, "Encoding of CSV, JSON and text files, such as cp1252; by default it is detected."
    )
    text_unit: Literal["line", "file"] | None = setting(
        None, "What makes an article in plain text; by default a line, or in a directory a file."
    )
    label_separators: str = setting(";|", "Characters that separate several labels in one cell.")
    feed_timeout: float = setting(
        30.0, "Timeout of a request for a feed or a page, in seconds.", minimum=0.1
    )
    host_interval: float = setting(
        1.0, "Minimum seconds between two requests to one host.", minimum=0, maximum=3600
    )
    full_text: bool = setting(False, "Fetch each feed entry's page, and read the article in it.")


@dataclass(frozen=True, kw_only=True)
class IntakeSettings(ReadSettings):
    """Settings of the commands that can also follow feeds."""

    follow: bool = setting(False, "Keep polling the feeds for new articles.")
    poll_seconds: float = setting(300.0, "Seconds between two polls of a feed.", minimum=0.1)

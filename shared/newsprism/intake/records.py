"""Conversion from one input record to an article, and back."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import Any, TypeVar

from newsprism.core.events import Article, compute_digest
from newsprism.errors import BadRecord
from newsprism.intake.dates import AmbiguousDateError, parse_date, parse_time_of_day
from newsprism.intake.exports import (
    PlaceholderRecordError,
    extract_source_name,
    flatten_record,
    is_placeholder,
    remove_truncation_mark,
)
from newsprism.intake.fields import is_unkeyed_name, match_fields
from newsprism.intake.identity import (
    KEYED_BODY_LENGTH,
    compute_key,
    compute_revision,
    compute_url_id,
)
from newsprism.intake.json_text import decode_json
from newsprism.intake.languages import parse_declared_language
from newsprism.intake.meta import build_meta
from newsprism.intake.redirectors import unwrap_url
from newsprism.intake.wrappers import unwrap_record
from newsprism.settings.intake import DATE_ORDERS, FieldSettings, ReadSettings
from newsprism.text.cleaning import (
    clean_line,
    clean_text,
    escape_text,
    remove_control_characters,
    replace_surrogates,
)
from newsprism.text.locales import parse_country_code

log = logging.getLogger(__name__)
T = TypeVar("T")

DEFAULT_READ_SETTINGS = ReadSettings()
# In characters. A longer title or source is truncated. A longer id, URL or body is rejected.
MAX_TITLE_LENGTH, MAX_SOURCE_LENGTH = 1_000, 200
MAX_ID_LENGTH, MAX_URL_LENGTH = 2_000, 8_000
MAX_BODY_LENGTH = 250_000  # At three bytes a character, a body fits in a Kafka record of 1 MiB.
MAX_RAW_BODY_LENGTH = 5_000_000  # This limit applies before markup is removed.
MIDNIGHT = time()


def parse_article(
    record: Mapping[str, Any], received_at: float, settings: FieldSettings = DEFAULT_READ_SETTINGS
) -> Article:
    """Return the cleaned article in `record`, or raise `BadRecord`.

    Error messages never quote the record's text.
    """
    if not isinstance(record, (dict, Mapping)):  # Checking for `dict` first is faster.
        raise BadRecord(f"expected an object with a title or body, found {_describe_type(record)}")
    fields = _FieldExtractor(unwrap_record(record, settings.field), settings)
    title, body = fields.take_text()
    url = fields.take("url", lambda value: _parse_identifier(value, "url", MAX_URL_LENGTH))
    source = fields.take("source", _parse_source)
    language = fields.take_language(f"{title} {body[:300]}")
    date = fields.take_date()
    id = fields.take("id", lambda value: _parse_identifier(value, "id", MAX_ID_LENGTH))
    # A derived id uses the date field alone, because the keys of stored articles do.
    id = id or (compute_url_id(url) if url else fields.derive_id(title, body, source, date))
    url = url and unwrap_url(url)
    published_at = fields.add_time_of_day(date)
    country = fields.take_country()
    from_feed = fields.remaining.pop("from_feed", False) is True
    teaser = fields.remaining.pop("feed_teaser", None) if from_feed else None
    meta = build_meta(fields.remaining)
    key = compute_key(id, source, url)
    return Article(
        id=id,
        key=key,
        revision=compute_revision(key, title, body, language, published_at, meta),
        received_at=received_at,
        title=title,
        body=body,
        url=url,
        source=source,
        language=language,
        published_at=published_at,
        meta=meta,
        country=country,
        from_feed=from_feed,
        teaser=clean_text(teaser, KEYED_BODY_LENGTH) if isinstance(teaser, str) else None,
    )


class _FieldExtractor:
    """A record from which article fields are removed. What is `remaining` becomes `meta`."""

    def __init__(self, record: Mapping[str, Any], settings: FieldSettings) -> None:
        self.remaining = flatten_record(record)
        self._names = match_fields(tuple(self.remaining), settings.field)
        self._settings = settings
        self._has_placeholder = False
        self._taken_names: dict[str, str] = {}  # by field
        self._raw_body = ""

    def take(self, field: str, parse: Callable[[Any], T | None]) -> T | None:
        """Remove and return the first usable value of `field`. Keep values that `parse` rejects."""
        for name in self._names.get(field, ()):
            if _is_blank(self.remaining[name]):
                del self.remaining[name]
            elif (value := parse(self.remaining[name])) is None:
                _warn_unreadable(field)
            else:
                del self.remaining[name]
                if value:
                    self._taken_names[field] = name
                    return value
        return None

    def derive_id(self, title: str, body: str, source: str | None, date: datetime | None) -> str:
        """Return the id of a record without an id or a URL. Stored keys depend on the result."""
        if max(len(self._raw_body), len(body)) > KEYED_BODY_LENGTH:
            body = remove_truncation_mark(clean_text(self._raw_body, KEYED_BODY_LENGTH))
        source = source if self._is_keyed("source") else None
        date = date if self._is_keyed("published_at") else None
        return compute_digest(title, body, source, date)[:16]

    def _is_keyed(self, field: str) -> bool:
        name = self._taken_names.get(field)
        return name is None or not is_unkeyed_name(name, self._settings.field)

    def take_text(self) -> tuple[str, str]:
        title = self.take("title", self._parse_title) or ""
        body = self.take("body", self._parse_body) or ""
        if title or body:
            return title, body
        if self._has_placeholder:
            raise PlaceholderRecordError("the record is a placeholder for a withdrawn article")
        hint = "" if self._names.keys() & {"title", "body"} else " (see --field for other names)"
        raise BadRecord("the record has no title and no body" + hint)

    def take_language(self, text: str) -> str | None:
        return self.take(
            "language",
            lambda value: parse_declared_language((_extract_text(value) or "")[:50], text),
        )

    def take_date(self) -> datetime | None:
        """Remove and return the date. Resolve an ambiguous one from another date field."""
        try:
            return self.take("published_at", lambda value: parse_date(value, self._settings))
        except AmbiguousDateError:
            value = self._get_values("published_at")[0]
            candidates = [
                parse_date(value, replace(self._settings, date_order=order))
                for order in DATE_ORDERS
            ]
            for other_date in self._parse_remaining_dates():
                if any(candidate and _is_on_day(other_date, candidate) for candidate in candidates):
                    return other_date
            raise

    def add_time_of_day(self, date: datetime | None) -> datetime | None:
        """Complete `date` from a full timestamp of the same day, or from a time field."""
        if "time" not in self._names and len(self._names.get("published_at", ())) < 2:
            return date
        if date is None:
            return next(iter(self._parse_remaining_dates()), None)
        local_date = date.astimezone(self._settings.zone())
        if local_date.time() != MIDNIGHT:
            return date
        for other_date in self._parse_remaining_dates():
            if other_date != date and _is_on_day(other_date, date):
                return other_date
        day, values = local_date.date(), self._get_values("time")
        times = (parse_time_of_day(day, value, self._settings) for value in values)
        return next(filter(None, times), date)

    def take_country(self) -> str | None:
        """Return the country code. The original field is kept, and is output under `meta`."""
        if "country" not in self._names:
            return None
        texts = (_extract_text(value) or "" for value in self._get_values("country"))
        code = next(filter(None, (parse_country_code(text[:60]) for text in texts)), None)
        if code and self.remaining.get("source_country") == code:
            del self.remaining["source_country"]
        return code

    def _get_values(self, field: str) -> list[Any]:
        names = self._names.get(field, ())
        return [self.remaining[name] for name in names if name in self.remaining]

    def _parse_remaining_dates(self) -> list[datetime]:
        dates = []
        # Use a time field only if it is long enough for a full timestamp, unlike 91500.
        timestamps = [value for value in self._get_values("time") if len(str(value)) > 9]
        for value in self._get_values("published_at") + timestamps:
            with suppress(AmbiguousDateError):
                dates.append(parse_date(value, self._settings))
        return list(filter(None, dates))

    def _parse_title(self, value: object) -> str:
        return self._drop_placeholder(clean_line(_require_text(value, "title"), MAX_TITLE_LENGTH))

    def _parse_body(self, value: object) -> str:
        self._raw_body = _require_text(value, "body")
        if len(self._raw_body) > MAX_RAW_BODY_LENGTH:
            raise BadRecord(
                f"the body is longer than {MAX_RAW_BODY_LENGTH:,} characters, markup included"
            )
        body = clean_text(self._raw_body, MAX_RAW_BODY_LENGTH)
        if len(body) > MAX_BODY_LENGTH:
            raise BadRecord(
                f"the body has {len(body):,} characters, and the limit is {MAX_BODY_LENGTH:,}: "
                "split it into several records"
            )
        return self._drop_placeholder(remove_truncation_mark(body))

    def _drop_placeholder(self, text: str) -> str:
        if not is_placeholder(text):
            return text
        self._has_placeholder = True
        return ""


def decode_article(
    raw: bytes | None, received_at: float, settings: FieldSettings = DEFAULT_READ_SETTINGS
) -> Article:
    """Return the article in `raw`, the value of a Kafka record."""
    if not raw:
        raise BadRecord("the record has no value")
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadRecord(f"not UTF-8 at byte {error.start}") from None
    return parse_article(decode_json(text), received_at, settings)


def to_record(article: Article) -> dict[str, Any]:
    """Return `article` in the public input format. `parse_article` is the inverse."""
    record = {
        "id": article.id,
        "title": escape_text(article.title),
        "body": escape_text(article.body),
        "url": article.url,
        "source": escape_text(article.source or ""),
        "language": article.language,
        "published_at": article.published_at and article.published_at.isoformat(),
        "source_country": article.country,
        "from_feed": article.from_feed,
        "feed_teaser": None if article.teaser is None else escape_text(article.teaser) or " ",
        "meta": article.meta,
    }
    return {name: value for name, value in record.items() if value}


def convert_to_text(value: object) -> str | None:
    """Return a string, number or date as text (7.0 as "7"), and None for any other `value`."""
    match value:
        case str():
            return str(value)
        case bool():
            return None
        case float() if value.is_integer():
            return str(int(value))
        case int() if value.bit_length() > 4096:
            return None
    return str(value) if hasattr(value, "__float__") or hasattr(value, "isoformat") else None


def _is_on_day(timestamp: datetime, midnight: datetime) -> bool:
    """Return whether `timestamp` is on the day that starts at `midnight`, in any time zone."""
    return -timedelta(hours=14) <= timestamp - midnight < timedelta(hours=36)


def _is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and value != value)


def _extract_text(value: Any) -> str | None:
    """Return `value` as text. Accept a list of paragraphs, or an object with a name or title."""
    if type(value) is str:
        return value
    if isinstance(value, Mapping) and (text_keys := value.keys() & {"name", "rendered", "title"}):
        value = value[min(text_keys)] or ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = "\n\n".join(value)
    return convert_to_text(value)


def _parse_source(value: object) -> str | None:
    text = _extract_text(value)
    return text and clean_line(extract_source_name(text), MAX_SOURCE_LENGTH)


def _require_text(value: object, field: str) -> str:
    if (text := _extract_text(value)) is None:
        raise BadRecord(f"the {field} must be text, not {_describe_type(value)}")
    return text


def _parse_identifier(value: object, field: str, max_length: int) -> str:
    text = _require_text(value, field).strip()
    if len(text) > max_length:
        raise BadRecord(f"the {field} is longer than {max_length:,} characters")
    if text.isprintable():
        return text
    return " ".join(remove_control_characters(replace_surrogates(text)).split())


def _describe_type(value: object) -> str:
    descriptions = {dict: "an object", list: "an array", str: "text", bool: "true or false"}
    return "null" if value is None else descriptions.get(type(value), "a number")


@lru_cache
def _warn_unreadable(field: str) -> None:
    log.warning("a value of %s is unreadable; such values are kept under meta", field)

"""The article filter that every list, count, search and export shares."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, tzinfo
from typing import Self

from newsprism.core.time_parsing import parse_iso_time
from newsprism.errors import InvalidInput
from newsprism.text.query.syntax import Field
from newsprism.text.query.tone import parse_tone

MAX_FILTER_VALUES = 200  # per field
MAX_QUERIES = 10

Values = str | Iterable[str] | None
TimeValue = datetime | date | str | None


@dataclass(frozen=True, kw_only=True)
class Filter:
    """An article matches if it matches all `queries`, and one value of each non-empty field.

    Values are case-insensitive. A topic is given by its id, a former id or its name.
    """

    queries: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()
    stories: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    countries: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()  # ids, or any of their spellings
    tones: tuple[str, ...] = ()  # towards `entities` and the names in `queries`
    since: datetime | None = None
    until: datetime | None = None  # exclusive
    copies: bool = True  # False excludes copies of other articles.
    muted: bool = True  # False excludes articles whose best topic is muted.
    after_number: int | None = None  # Article numbers follow the order of arrival.
    up_to_number: int | None = None
    strictness: float = 1.0  # minimum score for an about: phrase

    @classmethod
    def parse(
        cls,
        *,
        query: Values = None,
        topic: Values = None,
        section: Values = None,
        story: Values = None,
        language: Values = None,
        source: Values = None,
        country: Values = None,
        entity: Values = None,
        tone: Values = None,
        since: TimeValue = None,
        until: TimeValue = None,
        zone: tzinfo = UTC,
        copies: bool = True,
        muted: bool = True,
        after_number: int | None = None,
        up_to_number: int | None = None,
        strictness: float = 1.0,
    ) -> Self:
        """Build a filter from user input. A naive `since` or `until` is in `zone`."""
        return cls(
            queries=_parse_values("query", query, MAX_QUERIES),
            topics=_parse_values("topic", topic),
            sections=_parse_values("section", section),
            stories=_parse_values("story", story),
            languages=_parse_values("language", language),
            sources=_parse_values("source", source),
            countries=_parse_values("country", country),
            entities=_parse_values("entity", entity),
            tones=tuple(map(parse_tone, _parse_values("tone", tone))),
            since=parse_iso_time(since, "since", zone) if since else None,
            until=parse_iso_time(until, "until", zone) if until else None,
            copies=copies,
            muted=muted,
            after_number=after_number,
            up_to_number=up_to_number,
            strictness=strictness,
        )

    def fields(self) -> list[Field]:
        """Return the non-empty fields as query nodes."""
        fields = [
            Field("topic", self.topics),
            Field("section", self.sections),
            Field("story", self.stories),
            Field("language", self.languages),
            Field("source", self.sources),
            Field("country", self.countries),
            Field("entity", self.entities),
            Field("tone", self.tones),
        ]
        return [field for field in fields if field.values]

    def without_fields(self) -> Self:
        return replace(
            self,
            topics=(),
            sections=(),
            stories=(),
            languages=(),
            sources=(),
            countries=(),
            entities=(),
            tones=(),
        )


EMPTY_FILTER = Filter()


def _parse_values(name: str, values: Values, max_count: int = MAX_FILTER_VALUES) -> tuple[str, ...]:
    values = [values] if isinstance(values, str) else list(values or ())
    if len(values) > max_count:
        raise InvalidInput(f"{name} can be given at most {max_count} times, not {len(values)}")
    return tuple(dict.fromkeys(filter(None, map(str.strip, values))))

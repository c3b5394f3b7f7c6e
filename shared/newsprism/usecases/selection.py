"""The articles that a user selects, and the resolution of relative periods."""

from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from typing import Any, Self

from newsprism.core.time_parsing import parse_iso_date
from newsprism.errors import InvalidInput
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.periods import get_day_range, restrict_to_last_days
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.volumes import list_article_times
from newsprism.text.query.parser import parse_query

MAX_DAYS = 36_500
DEFAULT_DAYS_OPTIONS = 7, 30, 365
TARGET_ARTICLE_COUNT = 50  # The default period has this many articles, or half of all.


@dataclass(frozen=True)
class Selection:
    """A filter whose period may be relative to the latest news."""

    filter: Filter = EMPTY_FILTER
    days: float | None = None  # ending at `filter.until` or the latest news; 0 is all time

    def __post_init__(self) -> None:
        since, until = self.filter.since, self.filter.until
        if self.days is not None and not 0 <= self.days <= MAX_DAYS:
            raise InvalidInput(f"days must be from 0 to {MAX_DAYS:,}, not {self.days:g}")
        if since and self.days:
            raise InvalidInput("give either since or a number of days or hours, not both")
        if since and until and since > until:
            raise InvalidInput("the period ends before it starts")

    @classmethod
    def parse(
        cls,
        *,
        zone: tzinfo = UTC,
        days: float | None = None,
        to: str | None = None,
        **fields: Any,
    ) -> Self:
        """Build a selection from the `fields` of `Filter.parse`. `to` is an inclusive last day."""
        if to:
            if fields.get("until"):
                raise InvalidInput("give either to or until, not both")
            last_day = parse_iso_date(to, "to")
            fields["until"] = get_day_range(last_day, None, zone)[1]
        filter = Filter.parse(zone=zone, **fields)
        if to and filter.since == filter.until:  # `to` is the day before `since`.
            raise InvalidInput("the period ends before it starts")
        return cls(filter, days)

    @property
    def has_period(self) -> bool:
        return bool(self.filter.since or self.filter.until) or self.days is not None

    def resolve(self, reader: Reader, default_days: float = 0) -> Filter:
        """Return the filter with an absolute period. `default_days` applies without any period."""
        days = (self.days or 0) if self.has_period else default_days
        return restrict_to_last_days(reader, self.filter, days)

    def replace_filter(self, **changes: Any) -> Self:
        return replace(self, filter=replace(self.filter, **changes))

    def add_query(self, text: str) -> Self:
        """Return the selection with the query `text` first. A blank or invalid query raises."""
        return self.replace_filter(queries=(parse_query(text).text, *self.filter.queries))


def choose_default_days(reader: Reader, filter: Filter) -> int:
    """Return the shortest of `DEFAULT_DAYS_OPTIONS` that has enough articles, or 0 for all time."""
    min_count = len(list_article_times(reader, filter, 2 * TARGET_ARTICLE_COUNT)) / 2
    for days in DEFAULT_DAYS_OPTIONS:
        period = restrict_to_last_days(reader, filter, days)
        if len(list_article_times(reader, period, TARGET_ARTICLE_COUNT)) >= min_count:
            return days
    return 0

"""Articles by outlet, country and tier, according to the project's table of outlets."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import func, select

from newsprism.core.outlets import Outlet
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.sql import disable_index
from newsprism.storage.schema import articles
from newsprism.text.outlet_index import get_outlet_rank
from newsprism.text.publishers import UNKNOWN_PUBLISHER


class ReachRow(Struct):
    value: str | None  # None in the row of the articles whose value is unknown.
    articles: int
    reach: int | None  # The sum of its distinct outlets' audiences, or None if none has one.
    outlet: Outlet | None = None  # In a row by outlet, its entry in the project's table.


class Reach(Struct):
    """The rows of each list sum to `articles`, and the unknown row is the last."""

    articles: int
    reach: int | None
    articles_without_audience: int  # They add nothing to `reach`.
    by_outlet: list[ReachRow]
    by_country: list[ReachRow]
    by_tier: list[ReachRow]


class _Group(NamedTuple):
    outlet: Outlet | None
    name: str | None
    country: str | None
    articles: int


def compute_reach(reader: Reader, filter: Filter) -> Reach:
    """Sum the audiences of the outlets with a match of `filter`, counting each outlet once.

    An outlet's country in the table precedes that of its articles.
    """
    groups = _read_groups(reader, filter)
    outlets = {group.name: group.outlet for group in groups if group.outlet}
    by_outlet = _build_rows(groups, lambda group: group.name)
    for row in by_outlet:
        row.outlet = outlets.get(row.value)
    by_outlet.sort(key=lambda row: (row.value is None, get_outlet_rank(row.outlet)))
    by_tier = _build_rows(groups, _get_tier)
    return Reach(
        articles=sum(group.articles for group in groups),
        reach=_sum_audiences(groups),
        articles_without_audience=sum(
            group.articles for group in groups if _sum_audiences([group]) is None
        ),
        by_outlet=by_outlet,
        by_country=_build_rows(groups, lambda group: group.country),
        by_tier=sorted(by_tier, key=lambda row: (row.value is None, row.value)),
    )


def select_top_outlet_numbers(reader: Reader, filter: Filter, limit: int) -> list[int]:
    """Return the first original that matches `filter` from each of the `limit` best outlets."""
    if not reader.outlets.outlets:
        return []
    query = select(*articles.c["number", "publisher", "source"])
    query = query.where(reader.build_condition(replace(filter, copies=False)))
    numbers: dict[Outlet, int] = {}
    for row in reader.connection.execute(query.order_by(articles.c.time, articles.c.number)):
        if outlet := reader.outlets.find_outlet(row.publisher, row.source):
            numbers.setdefault(outlet, row.number)
    return [numbers[outlet] for outlet in sorted(numbers, key=get_outlet_rank)[:limit]]


def _read_groups(reader: Reader, filter: Filter) -> list[_Group]:
    """Count the matches. An unlisted publisher is named by its commonest `source`."""
    names = "publisher", "source", "country"
    columns = [disable_index(reader.connection, articles.c[name]) for name in names]
    query = select(*columns, func.count()).where(reader.build_condition(filter)).group_by(*columns)
    rows: list[tuple[Any, ...]] = list(map(tuple, reader.connection.execute(query)))
    rows.sort(key=lambda row: (row[0], row[1] or ""))
    sources = defaultdict[str, Counter[str]](Counter)
    for publisher, source, _, count in rows:
        sources[publisher][source or publisher] += count
    publisher_names = {key: counter.most_common(1)[0][0] for key, counter in sources.items()}
    name_counts = Counter(outlet.name for outlet in reader.outlets.outlets)
    groups = []
    for publisher, source, country, count in rows:
        name: str | None = publisher_names[publisher]
        if outlet := reader.outlets.find_outlet(publisher, source):
            name, country = outlet.name, outlet.country or country
            if name_counts[name] > 1 and outlet.site:
                name = f"{name} ({outlet.site})"
        elif publisher == UNKNOWN_PUBLISHER:
            name = None
        elif name_counts[publisher_names[publisher]]:  # A listed outlet has this name.
            name = f"{name} ({publisher})"
        groups.append(_Group(outlet, name, country, count))
    return groups


def _build_rows(groups: Sequence[_Group], key: Callable[[_Group], str | None]) -> list[ReachRow]:
    groups_by_value = defaultdict(list)
    for group in groups:
        groups_by_value[key(group)].append(group)
    rows = [
        ReachRow(value, sum(group.articles for group in members), _sum_audiences(members))
        for value, members in groups_by_value.items()
    ]
    return sorted(rows, key=lambda row: (row.value is None, -row.articles, row.value))


def _get_tier(group: _Group) -> str | None:
    return str(group.outlet.tier) if group.outlet and group.outlet.tier else None


def _sum_audiences(groups: Sequence[_Group]) -> int | None:
    outlets = {group.outlet for group in groups if group.outlet}
    audiences = [outlet.audience for outlet in outlets if outlet.audience is not None]
    return sum(audiences) if audiences else None

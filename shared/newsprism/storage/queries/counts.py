"""Article counts by source, language, country or section."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import func, select

from newsprism.storage.queries.articles import count_articles
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.lookup import Facet, select_distinct_values
from newsprism.storage.queries.reader import Reader, is_period_filter
from newsprism.storage.queries.sql import disable_index
from newsprism.storage.queries.views import Count, Page, check_range
from newsprism.storage.schema import articles


class FacetCounts(Page[Count]):
    unknown: int  # The matching articles without a value, which no item counts.


def count_by_facet(
    reader: Reader,
    filter: Filter = EMPTY_FILTER,
    facet: Facet = "source",
    *,
    skip: int = 0,
    limit: int | None = 20,
) -> FacetCounts:
    """Count the matching articles by `facet`, in descending order of count."""
    return count_by_facets(reader, filter, [facet], skip=skip, limit=limit)[facet]


def count_by_facets(
    reader: Reader,
    filter: Filter,
    facets: Sequence[Facet],
    *,
    skip: int = 0,
    limit: int | None = 20,
) -> dict[Facet, FacetCounts]:
    """Return `count_by_facet` for each of `facets`, evaluating `filter` only once."""
    check_range(skip, limit)
    counters = {facet: Counter[str]() for facet in facets}
    if is_period_filter(reader.simplify_filter(filter)):  # Each value is one index range.
        total = count_articles(reader, filter)
        for facet in facets:
            value = select_distinct_values(facet).c.value
            conditions = articles.c[facet] == value, *reader.build_bounds(filter, articles)
            query = select(value, select(func.count()).where(*conditions).scalar_subquery())
            counters[facet].update(dict(map(tuple, reader.connection.execute(query))))
            counters[facet][""] += total - counters[facet].total()
    else:
        columns = [disable_index(reader.connection, articles.c[facet]) for facet in facets]
        groups = select(func.count(), *columns).where(reader.build_condition(filter))
        for count, *values in reader.connection.execute(groups.group_by(*columns)):
            for facet, facet_value in zip(facets, values, strict=True):
                counters[facet][facet_value] += count
    pages = {}
    for facet, counter in counters.items():
        counts = [Count(value, count) for value, count in counter.items() if value and count]
        counts.sort(key=lambda count: (-count.articles, count.value))
        page = reader.create_page(counts[skip:][:limit], len(counts), skip, filter)
        unknown_count = counter.total() - sum(count.articles for count in counts)
        pages[facet] = FacetCounts(page.items, page.total, skip, page.up_to_number, unknown_count)
    return pages


def suggest_values(reader: Reader, facet: Facet, text: str = "", limit: int = 20) -> list[str]:
    """Return the stored values of `facet` that contain `text`, prefix matches first."""
    text = text.strip().casefold()
    counts = count_by_facet(reader, facet=facet, limit=None).items
    matches = [count.value for count in counts if text in count.value.casefold()]
    return sorted(matches, key=lambda value: not value.casefold().startswith(text))[:limit]

"""Topics, with the counts of their articles that match a filter."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from statistics import mode
from typing import Any, Literal

from msgspec import structs
from sqlalchemy import Select, case, exists, func, or_, select

from newsprism.clustering.records import TopicRecord
from newsprism.core.events import timestamp_to_datetime
from newsprism.storage.clusters import TOPICS
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.lookup import create_section_view
from newsprism.storage.queries.reader import Reader, is_period_filter
from newsprism.storage.queries.sql import (
    Condition,
    build_caseless_match,
    build_in_condition,
    datetime_to_timestamp,
    disable_index,
)
from newsprism.storage.queries.topic_resolution import IS_CURRENT_TOPIC, resolve_topic
from newsprism.storage.queries.views import Page, Topic, check_range
from newsprism.storage.schema import article_topics, articles, stories, topics
from newsprism.storage.schema.reading import IS_LISTED, MIN_SIZE
from newsprism.text.section_names import GENERIC_NAMES

TopicStatus = Literal["known", "new"]

CANDIDATE_FACTOR = 10  # `list_top_topics` first counts the `CANDIDATE_FACTOR * limit` largest.
SECTION_SAMPLE_SIZE = 50  # latest articles whose most common section is the topic's

# The clusterer names a topic after its section if its members share no phrase.
IS_SPECIFIC = or_(topics.c.name.not_in(GENERIC_NAMES), topics.c.curated, topics.c.status == "known")


def list_topics(
    reader: Reader,
    filter: Filter = EMPTY_FILTER,
    *,
    skip: int = 0,
    limit: int | None = 20,
    **options: Any,
) -> Page[Topic]:
    """List the topics that have matching articles, in descending order of article count.

    `options` are those of `_build_list_conditions`. With `filter.muted` false, muted topics are
    omitted and the counts of other topics are unchanged.
    """
    check_range(skip, limit)
    conditions = _build_list_conditions(reader, filter, **options)
    counts, total = _rank_topics(reader, filter, conditions, skip, limit)
    views = _disambiguate_names(reader, _read_views(reader, counts))
    return reader.create_page(views, total, skip, filter)


def list_top_topics(
    reader: Reader, filter: Filter = EMPTY_FILTER, *, limit: int = 20, **options: Any
) -> list[Topic]:
    """Return the first page of `list_topics` without computing the total.

    Count the largest topics first, and then any other whose size reaches the lowest count.
    """
    conditions = _build_list_conditions(reader, filter, **options)

    def rank_from_size(min_size: int) -> dict[str, int]:
        size_condition = _build_size_condition(min_size)
        return _rank_topics(reader, filter, [*conditions, size_condition], 0, limit)[0]

    threshold = 0
    if is_period_filter(reader.simplify_filter(replace(filter, muted=True))):
        sizes = select(topics.c.size).order_by(topics.c.size.desc())
        threshold = reader.connection.scalar(sizes.offset(CANDIDATE_FACTOR * limit).limit(1)) or 0
    counts = rank_from_size(threshold)
    min_count = min(counts.values(), default=0) if len(counts) == limit else 0
    if min_count < threshold:
        counts = rank_from_size(min_count)
    return _disambiguate_names(reader, _read_views(reader, counts))


def get_topic(reader: Reader, id_or_name: str, filter: Filter = EMPTY_FILTER) -> Topic:
    """Return the topic that `resolve_topic` finds, with its count of articles in `filter`."""
    id = resolve_topic(reader.connection, id_or_name).id
    count = reader.count_rows(reader.select_timeline(replace(filter, topics=(id,))))
    return _read_views(reader, {id: count})[0]


def find_topics(
    reader: Reader,
    text: str = "",
    limit: int = 20,
    status: TopicStatus | None = None,
    include_empty: bool = True,
) -> list[Topic]:
    """Return the topics in use whose name contains `text`: known ones first, then by size.

    Only a known topic may have no articles, and only with `include_empty`.
    """
    connection = reader.connection
    has_name = build_caseless_match(connection, topics.c.name, text[:200], full_match=False)
    query = select(topics.c.id).where(IS_CURRENT_TOPIC, has_name, ~topics.c.retired)
    non_empty = query.where(exists().where(article_topics.c.topic == topics.c.id))
    known = (query if include_empty else non_empty).where(topics.c.status == "known")
    discovered = non_empty.where(topics.c.status != "known").order_by(topics.c.size.desc())
    ids: list[str] = []
    if status != "new":
        ids += connection.scalars(known.order_by(topics.c.name).limit(limit))
    if status != "known":
        ids += connection.scalars(discovered.limit(limit - len(ids)))
    has_id = build_in_condition(connection, topics.c.id, ids)
    counts = dict(map(tuple, connection.execute(_select_counts(reader, EMPTY_FILTER, [has_id]))))
    return _read_views(reader, {id: counts[id] for id in ids})


def resolve_topic_ids(reader: Reader, ids: Iterable[str]) -> dict[str, TopicRecord]:
    """Return the current topic for each existing id, following merges and promotions."""
    records = TOPICS.resolve(reader.connection, set(ids))
    target_ids = {record.promoted_to for record in records.values() if record.promoted_to}
    targets = TOPICS.resolve(reader.connection, target_ids)
    return {id: targets.get(record.promoted_to or "", record) for id, record in records.items()}


def get_topic_names(reader: Reader, ids: Iterable[str]) -> dict[str, str]:
    """Return the current name for each topic id. An unknown id maps to itself."""
    names = {id: id for id in ids}
    return names | {id: topic.name for id, topic in resolve_topic_ids(reader, names).items()}


def get_known_topic_names(reader: Reader, retired: bool = True) -> dict[str, str]:
    """Return the known topics' names by id, sorted by name, including those without articles."""
    query = select(topics.c.id, topics.c.name).where(topics.c.status == "known")
    rows = reader.connection.execute(query if retired else query.where(~topics.c.retired))
    return dict(sorted(rows, key=lambda row: row[1].casefold()))


def is_topic_listed(reader: Reader, topic_id: str) -> bool:
    """Return whether lists show the topic by default."""
    query = select(IS_LISTED & IS_SPECIFIC).where(topics.c.id == topic_id)
    return bool(reader.connection.scalar(query))


def _build_list_conditions(
    reader: Reader,
    filter: Filter,
    status: TopicStatus | None = None,
    founded_since: datetime | None = None,
    only_muted: bool = False,
    min_size: int = MIN_SIZE,
) -> list[Condition]:
    """Return conditions on `topics`. A `min_size` below the default includes generic names."""
    if only_muted:
        conditions: list[Condition] = [topics.c.muted]
    else:
        conditions = [IS_LISTED if min_size == MIN_SIZE else _build_size_condition(min_size)]
        if min_size >= MIN_SIZE:
            conditions.append(IS_SPECIFIC)
        if not filter.muted:
            conditions.append(~disable_index(reader.connection, topics.c.muted))
    is_known = disable_index(reader.connection, topics.c.status) == "known"
    if status:
        conditions.append(is_known if status == "known" else ~is_known)
    if founded_since:
        # The clusterer dates an undated first article by its receipt, so check the stored article
        # times as well as `topics.first`.
        since, labels = datetime_to_timestamp(founded_since), article_topics.alias()
        first_time = select(func.min(labels.c.time)).where(labels.c.topic == topics.c.id)
        conditions += [~is_known, topics.c.first >= since, first_time.scalar_subquery() >= since]
    return conditions


def _build_size_condition(min_size: int) -> Condition:
    """Known and curated topics always pass, because `size` does not count all their articles."""
    return or_(topics.c.size >= min_size, topics.c.curated, topics.c.status == "known")


def _rank_topics(
    reader: Reader, filter: Filter, conditions: list[Condition], skip: int, limit: int | None
) -> tuple[dict[str, int], int]:
    """Return one page of article counts by topic id, and the total number of topics."""
    counts_query = _select_counts(reader, replace(filter, muted=True), conditions)
    counts = counts_query.cte().prefix_with("MATERIALIZED")
    query = select(counts).where(counts.c.articles > 0)
    rows, total = reader.fetch_page(query, [counts.c.articles.desc(), counts.c.id], skip, limit)
    return {row.id: row.articles for row in rows}, total


def _select_counts(reader: Reader, filter: Filter, conditions: list[Condition]) -> Select[Any]:
    """Select the id and matching article count of each topic that satisfies `conditions`."""
    labels = article_topics
    if is_period_filter(reader.simplify_filter(filter)):  # Each topic is one index range.
        count = select(func.count()).where(
            labels.c.topic == topics.c.id, *reader.build_bounds(filter, labels)
        )
        return select(topics.c.id, count.scalar_subquery().label("articles")).where(*conditions)
    # Only known articles have several topics, so only they are joined with `article_topics`.
    join_condition = labels.c.number == case((articles.c.status == "known", articles.c.number))
    topic = func.coalesce(labels.c.topic, articles.c.topic)
    counts = (
        select(topic.label("id"), func.count().label("articles"))
        .join_from(articles, labels, join_condition, isouter=True)
        .where(reader.build_condition(filter))
        .group_by(topic)
        .subquery()
    )
    return select(counts).join_from(counts, topics, topics.c.id == counts.c.id).where(*conditions)


def _read_views(reader: Reader, counts: Mapping[str, int]) -> list[Topic]:
    """Return a view for each topic id in `counts`, in order."""
    has_topic = article_topics.c.topic == topics.c.id
    latest = (
        select(articles.c.section)
        .join_from(article_topics, articles, articles.c.number == article_topics.c.number)
        .where(has_topic)
        .order_by(article_topics.c.time.desc(), article_topics.c.number.desc())
        .limit(SECTION_SAMPLE_SIZE)
        .correlate(topics)
        .subquery()
    )
    first_time = select(func.min(article_topics.c.time)).where(has_topic).scalar_subquery()
    query = select(
        *topics.c["id", "name", "status", "muted", "retired"],
        func.coalesce(first_time, topics.c.first).label("first"),
        select(func.aggregate_strings(latest.c.section, ";")).scalar_subquery().label("sections"),
    ).where(build_in_condition(reader.connection, topics.c.id, counts))
    views = {
        row.id: Topic(
            id=row.id,
            name=row.name,
            status="known" if row.status == "known" else "new",
            articles=counts[row.id],
            since=None if row.status == "known" else timestamp_to_datetime(row.first),
            muted=row.muted,
            section=create_section_view(mode(sorted((row.sections or "").split(";")))),
            retired=row.retired,
        )
        for row in reader.connection.execute(query)
    }
    return [views[id] for id in counts]


def _disambiguate_names(reader: Reader, views: list[Topic]) -> list[Topic]:
    """Append the name of its largest story to each discovered topic whose name is in use."""
    used_names = {view.name.casefold() for view in views if view.status == "known"}
    distinct_views = []
    for view in views:
        name = view.name
        if view.status == "new" and name.casefold() in used_names:
            options = (f"{name}: {story}" for story in _get_story_names(reader, view.id))
            unused = (option for option in options if option.casefold() not in used_names)
            name = next(unused, f"{name} ({view.id[:8]})")
        used_names.add(name.casefold())
        distinct_views.append(structs.replace(view, name=name))
    return distinct_views


def _get_story_names(reader: Reader, topic_id: str) -> list[str]:
    """Return the names of the topic's largest stories, other than the topic's own name."""
    query = (
        select(stories.c.name)
        .join_from(article_topics, articles, articles.c.number == article_topics.c.number)
        .join(stories, stories.c.id == articles.c.story)
        .join(topics, topics.c.id == article_topics.c.topic)
        .where(topics.c.id == topic_id, stories.c.name != topics.c.name)
        .group_by(stories.c.id, stories.c.name)
        .order_by(func.count().desc(), stories.c.id)
    )
    return list(reader.connection.scalars(query.limit(3)))

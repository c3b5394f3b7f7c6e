"""Pagination returns each item once, and every count equals that of the export."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newsprism.core.events import timestamp_to_datetime
from newsprism.storage.queries.arrivals import match_new_articles
from newsprism.storage.queries.articles import count_articles, export_articles, list_articles
from newsprism.storage.queries.counts import count_by_facet, count_by_facets
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.queries.stories import list_stories, read_stories
from newsprism.storage.queries.topics import get_topic, list_top_topics, list_topics
from newsprism.storage.queries.volumes import compute_topic_volumes, compute_volume
from tests.harness.synthetic import DAYS, END

START = END - DAYS * 86_400

# Each query maps to a reference predicate on an article and the words of its title.
QUERIES = {
    "Trump": lambda article, words: bool({"trump", "trumpa", "трампа"} & words),
    "exact:ba NOT exact:be": lambda article, words: "ba" in words and "be" not in words,
    '"bi" OR language:ru': lambda article, words: "bi" in words or article.language == "ru",
    'NOT "bo"': lambda article, words: "bo" not in words,
    "NOT section:sport": lambda article, words: article.section.id != "sport",
}


def sample_values(*values):
    return st.one_of(
        st.just(()), st.just(()), st.lists(st.sampled_from(values), max_size=2).map(tuple)
    )


times = st.none() | st.integers(START, END).map(timestamp_to_datetime)
last_numbers = st.none() | st.integers(300, 700)
periods = st.builds(
    Filter, since=times, until=times, muted=st.booleans(), up_to_number=last_numbers
)
filters = periods | st.builds(
    Filter,
    queries=sample_values(*QUERIES),
    topics=sample_values("Known0", "Known1", "Known2"),
    sections=sample_values("health", "sport"),
    languages=sample_values("en", "ru", "fr"),
    countries=sample_values("US", "PL"),
    since=times,
    copies=st.booleans(),
    muted=st.booleans(),
    up_to_number=last_numbers,
)


def matches_filter(view, filter):
    article, words = view.article, set(view.headline.lower().split())
    values = [
        (filter.topics, {topic.id for topic in article.topics}),
        (filter.sections, {article.section.id}),
        (filter.languages, {article.language}),
        (filter.countries, {article.country}),
    ]
    return (
        all(not allowed or actual & set(allowed) for allowed, actual in values)
        and all(QUERIES[query](article, words) for query in filter.queries)
        and (filter.since is None or view.time >= filter.since)
        and (filter.until is None or view.time < filter.until)
        and (filter.copies or not article.duplicate_of)
        and (filter.muted or article.topics[0].id != "Known1")
        and view.number <= (filter.up_to_number or view.number)
    )


class Export(list):
    def __repr__(self):
        return f"<{len(self)} articles>"


@pytest.fixture(scope="module")
def all_articles(month_state):
    return Export(export_articles(month_state))


def collect_pages(list_items, size):
    """Return the items of all pages, and assert that each page reports the same total."""
    pages = [list_items(skip=0, limit=size)]
    while pages[-1].has_more:
        assert len(pages[-1].items) == size
        pages.append(list_items(skip=len(pages) * size, limit=size))
    items = [item for page in pages for item in page.items]
    assert {page.total for page in pages} == {len(items)}
    return items


@settings(max_examples=20)
@given(filters, st.sampled_from(["latest", "earliest"]))
def test_listing_export_and_in_memory_matching_agree(month_state, all_articles, filter, order):
    expected = [view for view in all_articles if matches_filter(view, filter)]
    numbers = [view.number for view in expected]
    assert [view.number for view in export_articles(month_state, filter)] == numbers
    with open_reader(month_state) as reader:
        actual = collect_pages(
            lambda **paging: list_articles(reader, filter, order=order, **paging), 170
        )
        assert count_articles(reader, filter) == len(expected)
        new_matches = match_new_articles(reader, [filter], 100, 500)
    expected.sort(key=lambda view: (view.time, view.number), reverse=order == "latest")
    assert [view.number for view in actual] == [view.number for view in expected]
    assert new_matches == [[number for number in numbers if 100 < number <= 500]]


@settings(max_examples=20)
@given(filters, st.booleans())
def test_stories_have_the_counts_and_ranks_of_the_selection(
    month_state, all_articles, filter, emerging
):
    members = defaultdict(list)
    for view in all_articles:
        if matches_filter(view, filter):
            members[view.article.story.id].append(view.article)
    with open_reader(month_state) as reader:
        actual = collect_pages(
            lambda **paging: list_stories(reader, filter, emerging=emerging, **paging), 90
        )
        top = list_stories(reader, filter, emerging=emerging, limit=2)
        emerged = {story.id: story.emerged for story in read_stories(reader, list(members))}
    since, until = (
        filter.since or timestamp_to_datetime(0),
        filter.until or timestamp_to_datetime(END),
    )
    expected = sorted(
        (
            -len({article.source for article in story_articles if not article.duplicate_of}),
            -len(story_articles),
            id,
        )
        for id, story_articles in members.items()
        if not emerging or (emerged[id] and since <= emerged[id] < until)
    )
    assert [(-len(story.sources), -story.articles, story.id) for story in actual] == expected
    assert (top.items, top.total) == (actual[:2], len(actual))


@settings(max_examples=20)
@given(filters)
def test_topics_have_the_counts_of_the_selection(month_state, all_articles, filter):
    unmuted = replace(filter, muted=True)
    sizes = Counter(topic.id for view in all_articles for topic in view.article.topics)
    counts = Counter(
        topic.id
        for view in all_articles
        for topic in view.article.topics
        if matches_filter(view, unmuted)
        and (sizes[topic.id] >= 3 or view.article.status == "known")
    )
    if not filter.muted:
        del counts["Known1"]
    with open_reader(month_state) as reader:
        actual = collect_pages(lambda **paging: list_topics(reader, filter, **paging), 25)
        assert list_top_topics(reader, filter, limit=1) == actual[:1]
        discovered = [topic for topic in actual if topic.status == "new"]
        assert list_top_topics(reader, filter, status="new", limit=1) == discovered[:1]
        for topic in actual[:2] if not filter.topics else ():
            assert get_topic(reader, topic.name.upper(), unmuted) == topic
    expected = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    assert [(topic.id, topic.articles) for topic in actual] == expected


@settings(max_examples=20)
@given(filters, st.sampled_from(["source", "language", "country"]), st.sampled_from([7, 120]))
def test_facet_counts_and_volumes_sum_to_the_selection(
    month_state, all_articles, filter, facet, bars
):
    expected = [view for view in all_articles if matches_filter(view, filter)]
    edges = [START + bar * 6 * 3600 * (120 // bars) + 3600 * (bar > 3) for bar in range(bars)]
    with open_reader(month_state) as reader:
        facet_counts = collect_pages(
            lambda **paging: count_by_facet(reader, filter, facet, **paging), 5
        )
        counts_by_facet = count_by_facets(reader, filter, ["section", facet], limit=None)
        volume = compute_volume(reader, filter, edges)
        by_topic = compute_topic_volumes(reader, filter, ["Known0", "Known2"], edges)
    counts = Counter(getattr(view.article, facet) for view in expected)
    assert {count.value: count.articles for count in facet_counts} == counts
    assert counts_by_facet[facet].items == facet_counts
    assert volume == compute_histogram(expected, edges)
    for id, bars in by_topic.items():
        assert bars == compute_histogram(
            [view for view in expected if matches_filter(view, Filter(topics=(id,)))], edges
        )


def compute_histogram(views, edges):
    times = [view.time.timestamp() for view in views]
    return [sum(start <= time < end for time in times) for start, end in pairwise(edges)]


def test_up_to_number_excludes_later_arrivals(month_state):
    with open_reader(month_state) as reader:
        assert list_articles(reader).up_to_number == 600
        pinned = list_articles(reader, Filter(up_to_number=500), skip=20)
    assert (pinned.total, pinned.up_to_number, pinned.items[0].number) == (500, 500, 480)

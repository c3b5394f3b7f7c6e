"""Every count on a page equals the export's, and paging gives each item once."""

import json
import re
from collections import Counter
from datetime import date, datetime, timedelta
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from newsprism.console.axes import MAX_BARS, Axis
from newsprism.console.backend import ConsoleBackend
from newsprism.core.events import timestamp_to_datetime
from newsprism.encoding.base import Profile
from newsprism.rendering.axes import round_axis_maximum
from tests.console.consoles import create_client, extract_links, extract_total, iterate_pages
from tests.harness.synthetic import SECTIONS, fill_state

ZONE = ZoneInfo("Pacific/Auckland")
PROFILE = Profile("random", "random", 64, np.zeros(16, np.float32), 0.25)

periods = st.one_of(
    st.fixed_dictionaries({"days": st.sampled_from([0, 1, 7])}),
    st.builds(
        lambda first, days: {"since": first, "to": first + timedelta(days)},
        st.dates(date(2026, 10, 30), date(2026, 12, 2)),
        st.integers(0, 12),
    ),
)
fields = st.fixed_dictionaries(
    {},
    optional={
        "section": st.lists(st.sampled_from(SECTIONS), min_size=2, max_size=4),
        "language": st.lists(st.sampled_from(["en", "EN", "fr", "ru"]), min_size=1, max_size=3),
    },
)
filters = st.builds(lambda period, rest: period | rest, periods, fields)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def client(request, wire_dependencies, tmp_path_factory):
    """Yield a console client on a month of 400 synthetic articles."""
    url = (
        request.getfixturevalue("postgres").create_database() if request.param != "sqlite" else None
    )
    storage = {"state": tmp_path_factory.mktemp("month"), "database_url": url}
    with (
        wire_dependencies(**storage, timezone=ZONE.key) as dependencies,
        ConsoleBackend(dependencies) as backend,
    ):
        fill_state(dependencies.open_state(create=True), 400, PROFILE)
        yield create_client(backend)


def build_url(path, filter, **parameters):
    return f"{path}?{urlencode(filter | parameters, doseq=True)}"


def fetch_export(client, filter):
    lines = client.get(build_url("/api/export", filter)).raise_for_status().iter_lines()
    return [json.loads(line) for line in lines]


def fetch_all_items(client, url):
    """Follow the Link header through a list, and assert the total of each page."""
    items, totals = [], set()
    while url:
        response = client.get(url).raise_for_status()
        items += response.json()
        totals.add(int(response.headers["X-Total-Count"]))
        url = response.links.get("next", {}).get("url")
    assert totals == {len(items)}
    return items


def extract_counts(pages, pattern):
    pairs = [pair for page in pages for pair in re.findall(pattern, page.text, re.DOTALL)]
    assert len(pairs) == len(dict(pairs))
    return {key: int(count) for key, count in pairs}


STORY_ROW = r'href="/stories/(\w+)[?"].*?<span>(\d+) articles?</span>'
TOPIC_ROW = r'<li class="(?:known|new)">\s*<a href="[^"]*id=(\w+)".*?<b>(\d+)</b>'
RANKING_ROW = r"<li>\s*<a href=\"/search[^>]*><bdi>([^<]*)</bdi>.*?<b>(\d+)</b>"


@settings(max_examples=8)
@given(filters)
@example({"days": 0})
def test_every_count_on_a_page_equals_the_exports(client, filter):
    rows = fetch_export(client, filter)
    by_story = Counter(row["story"]["id"] for row in rows)
    by_topic = Counter(topic["id"] for row in rows for topic in row["topics"])

    front = client.get(build_url("/", filter))
    assert extract_total(front) == len(rows)
    top_stories = re.findall(STORY_ROW, front.text.partition('id="latest"')[0], re.DOTALL)
    assert all(by_story[id] == int(count) for id, count in top_stories) and bool(
        top_stories
    ) == bool(rows)

    listed = [page.text for page in iterate_pages(client, build_url("/search", filter))]
    keys = re.findall(r'href="/articles/(\w+)"', "".join(listed))
    assert sorted(keys) == sorted(row["key"] for row in rows)

    stories = list(iterate_pages(client, build_url("/stories", filter)))
    assert extract_counts(stories, STORY_ROW) == by_story and extract_total(stories[0]) == len(
        by_story
    )

    pages = list(iterate_pages(client, build_url("/topics", filter)))
    topics = extract_counts(pages, TOPIC_ROW)
    assert topics.items() <= by_topic.items() and extract_total(pages[0]) == len(topics)
    assert topics.keys() >= {id for id, count in by_topic.items() if count >= 3}
    bars = re.findall(r'aria-label="(\d+) articles? over time"', "".join(p.text for p in pages))
    assert list(map(int, bars)) == list(topics.values())

    sources = extract_counts(iterate_pages(client, build_url("/counts", filter)), RANKING_ROW)
    assert sources == Counter(row["source"] for row in rows)

    for url in extract_links(pages[0], r'href="(/topic\?[^"]*)"')[:1]:
        topic = client.get(url)
        assert extract_total(topic) == next(iter(topics.values()))
        for text, count in re.findall(
            r'href="(/search\?[^"]*source=[^"]*)".*?<b>(\d+)', topic.text, re.DOTALL
        )[:1]:
            assert extract_total(client.get(text.replace("&amp;", "&"))) == int(count)


@settings(max_examples=8)
@given(filters, st.integers(30, 90))
def test_paging_an_api_list_gives_each_item_once(client, filter, limit):
    rows = fetch_export(client, filter)
    entries = fetch_all_items(client, build_url("/api/articles", filter, limit=limit))
    assert Counter(entry["article"]["key"] for entry in entries) == Counter(r["key"] for r in rows)
    stories = fetch_all_items(client, build_url("/api/stories", filter, limit=limit))
    by_story = Counter(row["story"]["id"] for row in rows)
    assert sorted((story["id"], story["articles"]) for story in stories) == sorted(by_story.items())
    topics = fetch_all_items(client, build_url("/api/topics", filter, limit=limit // 4, min_size=1))
    by_topic = Counter(topic["id"] for row in rows for topic in row["topics"])
    assert sorted((topic["id"], topic["articles"]) for topic in topics) == sorted(by_topic.items())
    assert sum(client.get(build_url("/api/volume", filter)).json()["counts"]) == len(rows)


def test_day_boundaries_use_the_console_time_zone(client):
    def get_local_day(entry):
        return datetime.fromisoformat(entry["time"]).astimezone(ZONE).date()

    day = date(2026, 11, 20)
    expected = [e for e in client.get("/api/articles?limit=1000").json() if get_local_day(e) == day]
    one_day = {"since": day, "to": day}
    assert (
        expected and client.get(build_url("/api/articles", one_day, limit=1000)).json() == expected
    )
    for path in ("/", "/search", "/digest"):
        assert extract_total(client.get(build_url(path, one_day))) == len(expected)
    assert client.get(build_url("/api/digest", one_day, format="json")).json()["articles"] == len(
        expected
    )


def test_repeated_filters_all_apply(client):
    def fetch_total(path, query):
        return int(client.get(f"{path}?{query}").headers["X-Total-Count"])

    french, russian = (
        fetch_total("/api/articles", "language=fr"),
        fetch_total("/api/articles", "language=ru"),
    )
    assert french and russian
    assert fetch_total("/api/articles", "language=fr&language=Russian") == french + russian
    assert (
        fetch_total("/api/search", "q=Trump")
        > fetch_total("/api/search", "q=Trump&q=language:en")
        > 0
    )


@pytest.mark.parametrize("value", ["\0", "9" * 30, "%", "'\"\\", "²", "1000-01-01", "8999-12-31"])
def test_malformed_parameter_never_causes_a_server_error(client, value):
    text = quote(value, safe="")
    for name in ("q", "topic", "story", "source", "country", "since", "to", "up_to"):
        for path in ("/", "/trends", "/api/stories"):
            assert client.get(f"{path}?{name}={text}").status_code < 500
    for path in ("/topic?id=", "/stories/", "/articles/", "/watches?id=", "/history?decision="):
        assert client.get(path + text).status_code < 500
    for path in ("/decisions/{}/undo", "/topics/{}/mute", "/articles/{}/topic", "/feeds/{}/remove"):
        assert 400 <= client.post(path.format(text)).status_code < 500


@given(st.integers(0, 2 * 10**9), st.integers(0, 10**9), st.sampled_from(["UTC", "Europe/Paris"]))
def test_an_axis_covers_its_period_in_few_bars_that_start_at_midnight(first, span, zone):
    axis = Axis.from_range(
        timestamp_to_datetime(first), timestamp_to_datetime(first + span), ZoneInfo(zone)
    )
    assert axis.edges[0] <= first <= first + span < axis.edges[-1]
    assert axis.bar_count <= MAX_BARS + 1
    if axis.step >= 86_400:
        assert {timestamp_to_datetime(edge).astimezone(axis.zone).hour for edge in axis.edges} == {
            0
        }


@given(st.integers(0, 10**7))
def test_axis_maximum_covers_the_count_and_is_divisible_by_four(max_count):
    maximum = round_axis_maximum(max_count)
    assert maximum % 4 == 0 and max_count <= maximum <= max(4, 2 * max_count)

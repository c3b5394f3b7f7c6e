"""The reading pages on both databases, on the paths that they take past 20,000 articles.

The limits are lowered, so that 600 articles exceed them.
"""

import json
import re
from collections import defaultdict

import numpy as np
import pytest

from newsprism.console.backend import ConsoleBackend
from newsprism.encoding.base import Profile
from newsprism.storage.queries import reader as reader_module
from newsprism.storage.queries import story_ranking
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.vectors import read_vectors
from tests.console.consoles import create_client, extract_links, extract_text, extract_total
from tests.harness.synthetic import fill_state

PROFILE = Profile("random", "large", 64, np.zeros(16, np.float32), 0.25)
SEMANTIC_QUERY = {"q": 'about:"a flood in the valley"', "days": 0}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def client(request, wire_dependencies, tmp_path_factory):
    """Yield a client whose phrases all have the vector of the largest story's first article."""
    url = request.param != "sqlite" and request.getfixturevalue("postgres").create_database()
    storage = {"state": tmp_path_factory.mktemp("large"), "database_url": url or None}
    with wire_dependencies(**storage) as dependencies, ConsoleBackend(dependencies) as backend:
        state, client = dependencies.open_state(create=True), create_client(backend)
        fill_state(state, 600, PROFILE)
        (story,) = client.get("/api/stories?limit=1").json()
        (entry,) = client.get(f"/api/articles?story={story['id']}&limit=1").json()
        number = int(entry["article"]["id"].removeprefix("a")) + 1
        with open_reader(state) as reader:
            _, vectors = read_vectors(reader.connection, [number], PROFILE.dimensions)
        dependencies.embed = lambda texts: vectors
        yield client


@pytest.fixture
def lower_limits(monkeypatch):
    def apply(neighbour_count=200):
        monkeypatch.setattr(story_ranking, "MIN_BROAD_MATCHES", 100)
        monkeypatch.setattr(reader_module, "MAX_EXHAUSTIVE_SCORES", 100)
        monkeypatch.setattr(reader_module, "MAX_NEAREST_NEIGHBOURS", neighbour_count)

    return apply


def fetch_export(client, parameters):
    response = client.get("/api/export", params=parameters).raise_for_status()
    return [json.loads(line) for line in response.iter_lines()]


@pytest.mark.parametrize("max_candidates", [10_000, 5])
def test_stories_of_a_broad_filter_rank_as_in_the_export(
    client, lower_limits, monkeypatch, max_candidates
):
    lower_limits()
    monkeypatch.setattr(story_ranking, "MAX_CANDIDATES", max_candidates)
    parameters, members = {"language": "en", "days": 30}, defaultdict(list)
    rows = fetch_export(client, parameters)
    for row in rows:
        members[row["story"]["id"]].append(None if row["duplicate_of"] else row["source"])
    ranks = {id: (-len(set(sources) - {None}), -len(sources)) for id, sources in members.items()}
    expected = sorted(ranks, key=lambda id: (ranks[id], id))
    front, listing, digest = (
        extract_links(client.get(path, params=parameters), r'<h3[^>]*><a href="/stories/(\w+)')
        for path in ("/", "/stories", "/digest")
    )
    assert len(rows) > 100 and listing == expected[:40] and front[0] == expected[0]
    assert [ranks[id] for id in digest] == [ranks[id] for id in expected[:10]]


def test_search_by_meaning_through_the_index_finds_what_scoring_all_does(client, lower_limits):
    expected = [row["key"] for row in fetch_export(client, SEMANTIC_QUERY)]
    lower_limits()
    page, trends = (client.get(path, params=SEMANTIC_QUERY) for path in ("/search", "/trends"))
    assert [row["key"] for row in fetch_export(client, SEMANTIC_QUERY)] == expected
    assert extract_total(page) == len(expected) > 5 and "Only the closest" not in page.text
    assert re.findall(r"</th>\s*<td>([^<]*)", trends.text) == [str(len(expected))]


def test_pages_say_when_the_index_truncates_the_matches(client, lower_limits):
    lower_limits(neighbour_count=5)
    page, trends = (client.get(path, params=SEMANTIC_QUERY) for path in ("/search", "/trends"))
    assert extract_total(page) == 5 and "Only the closest matches" in extract_text(page)
    assert re.findall(r"</th>\s*<td>([^<]*)", trends.text) == ["5+"]


def test_every_reading_page_agrees_with_the_export(client, lower_limits):
    lower_limits()
    watch = client.post("/api/watches", json={"query": "Trump"}).raise_for_status().json()
    rows = fetch_export(client, {"q": "Trump", "copies": False})
    assert extract_total(client.get(f"/watches?id={watch['id']}&days=0")) == len(rows) > 0
    matched = [row for row in fetch_export(client, {"copies": False}) if "watches" in row]
    assert [row["key"] for row in matched] == [row["key"] for row in rows]
    story, topic = rows[0]["story"]["id"], rows[0]["topics"][0]["id"]
    story_size = len(fetch_export(client, {"story": story}))
    assert f"<span>{story_size} article" in client.get(f"/stories/{story}").text
    topic_page = client.get("/topic", params={"id": topic, "days": 0})
    assert extract_total(topic_page) == len(fetch_export(client, {"topic": topic}))
    assert "<mark>" in client.get(f"/articles/{rows[0]['key']}").text

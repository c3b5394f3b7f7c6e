"""The vector index, on Qdrant Edge and through the server's client.

The client runs in its local mode, unless TEST_QDRANT_URL names a real server.
"""

import os
import shutil
from collections import namedtuple
from contextlib import closing
from uuid import uuid4

import httpx
import numpy as np
import pytest
from qdrant_client import QdrantClient

from newsprism.core.arrays import normalize_vectors, unpack_vector
from newsprism.core.events import Classified, Labeled
from newsprism.errors import NewsprismError, Unavailable
from newsprism.storage import edge, index, qdrant_server
from newsprism.storage.collection import IndexPosition, Point, Search
from newsprism.storage.edge import EdgeCollection
from newsprism.storage.maintenance.deletion import delete_articles
from newsprism.storage.opening import State
from newsprism.storage.qdrant_server import ServerCollection, create_client
from newsprism.storage.vectors import ArticleIndex
from tests.clustering.synthetic import as_new, filter_by_class
from tests.samples import NOW

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
Backend = namedtuple("Backend", "open wipe")


@pytest.fixture(params=["edge", "server"])
def backend(request, tmp_path):
    if request.param == "edge":
        directory = tmp_path / "index"
        return Backend(lambda: EdgeCollection(directory, True), lambda: shutil.rmtree(directory))
    url, name = os.environ.get("TEST_QDRANT_URL"), f"test-{uuid4().hex}"
    client = create_client(url, None) if url else QdrantClient(":memory:")
    client.close = lambda: None
    return Backend(lambda: ServerCollection(client, name), lambda: client.delete_collection(name))


def create_random_points(count, dimensions=64):
    vectors = normalize_vectors(np.random.default_rng(0).normal(size=(count, dimensions)))
    return [
        Point(2**63 + offset, vector, offset, offset + 1) for offset, vector in enumerate(vectors)
    ]


def test_a_collection_finds_the_nearest_within_a_period_and_keeps_its_position(backend):
    points = create_random_points(50)
    with closing(backend.open()) as collection:
        assert collection.get_position() is None
        collection.reset(64, IndexPosition("e", 0))
        collection.upsert(points, IndexPosition("e", 50))
        collection.delete([points[3].id])
    with closing(backend.open()) as collection:
        assert (collection.get_position(), collection.count()) == (IndexPosition("e", 50), 49)
        unfiltered, filtered = collection.search(
            [Search(points[20].vector), Search(points[20].vector, 0, 4)], 10
        )
    assert unfiltered[0].id == points[20].id
    assert sorted(hit.id for hit in filtered) == [points[offset].id for offset in (0, 1, 2, 4)]


def test_the_index_is_repaired_from_the_database_after_a_loss(backend, stages_per_database, news):
    items = news.create_unrelated(30)
    vector = unpack_vector(items[7].embedding.vector)
    stages_per_database.track(items[:20])
    with closing(ArticleIndex(stages_per_database.state.database, backend.open)) as articles:
        assert articles.sync() == 20
        articles.close()
        backend.wipe()
        stages_per_database.track(items[20:])
        hits = articles.find_nearest(vector, 30)
    assert hits[0] == (8, pytest.approx(1, abs=1e-3))
    assert sorted(number for number, _ in hits) == list(range(1, 31))


def test_damaged_files_are_rebuilt(stages, news):
    subject = news.create_subject()
    stages.track(news.create_articles(subject))
    stages.state.article_index.sync()
    stages.state.article_index.close()
    for path in (stages.state.index_directory / "articles" / "0").rglob("*.json"):
        path.write_text("{")
    assert stages.state.article_index.find_nearest(subject, 1)[0][0] == 1


def test_a_copy_that_missed_deletions_is_rebuilt(stages, news, monkeypatch):
    monkeypatch.setattr(index, "SYNC_PAGE_SIZE", 4)
    keys = [article.key for article in stages.track(news.create_unrelated(20))[:20]]
    article_index = stages.state.article_index
    article_index.sync()
    delete_articles(stages.state, keys[:18])
    assert sorted(
        hit.id for hit in article_index.search([Search(news.create_subject())], 20)[0]
    ) == [19, 20]


def test_evicted_stories_are_found_through_the_index(open_stages, make_storage_options, news):
    subjects = [news.create_subject() for _ in range(60)]
    stages = open_stages(**make_storage_options(), live_stories=10)
    first = [
        filter_by_class(Labeled, stages.track(news.create_articles(subject)))[0].story.id
        for subject in subjects
    ]
    assert len(stages.tracker.engine.candidates) < 20
    stages.restart()
    later = stages.track(
        [news.create_articles(subject, received_at=NOW + 60)[0] for subject in subjects]
    )
    assert [article.story.id for article in filter_by_class(Labeled, later)] == first
    assert {stages.get_story(id).status for id in first} == {"live"}


def test_replicas_find_evicted_topics(backend, open_stages, news, monkeypatch, tmp_path):
    monkeypatch.setattr(State, "open_collection", lambda *args, **options: backend.open())
    monkeypatch.setattr(edge, "LOCK_TIMEOUT", 0)
    subjects = [news.create_subject() for _ in range(40)]
    first, second = (open_stages(state=tmp_path / "shared", live_topics=10) for _ in range(2))

    def assign_topics(stages, count):
        items = [item for subject in subjects for item in news.create_articles(subject, count)]
        outputs = stages.clusterer.process(as_new(items))
        return [item.topics[0].id for item in filter_by_class(Classified, outputs)][::count]

    expected = assign_topics(first, 1)
    assert assign_topics(second, 5) == expected  # These topics now store a summary.
    assert assign_topics(first, 1) == expected
    first.restart()
    assert assign_topics(first, 1) == expected
    assert {first.get_topic(id).size for id in expected} == {8}


def test_articles_of_discovered_topics_are_in_the_article_index(stages, news):
    subject = news.create_subject()
    stages.discover(news.create_unrelated(3) + news.create_articles(subject))
    assert stages.state.article_index.find_nearest(subject, 1)[0][0] == 4


def test_edge_refuses_to_write_to_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(edge, "MIN_FREE_BYTES", 2**60)
    with pytest.raises(Unavailable, match=r"disk .* is full"):
        EdgeCollection(tmp_path, False).reset(8, IndexPosition("e", 0))


def create_mock_collection(handler):
    """Return a collection whose HTTP requests `handler` answers."""
    transport = httpx.MockTransport(handler)
    client = QdrantClient("http://127.0.0.1:1", check_compatibility=False, transport=transport)
    return ServerCollection(client, "test")


def test_writes_to_a_server_are_split_by_bytes(monkeypatch):
    monkeypatch.setattr(qdrant_server, "MAX_REQUEST_BYTES", 100_000)
    sizes = []

    def handler(request):
        sizes.append(len(request.content))
        return httpx.Response(200, json={"result": {"status": "completed"}})

    create_mock_collection(handler).upsert(create_random_points(100, 768), IndexPosition("e", 1))
    assert sum(sizes) > 400_000 and max(sizes) < 100_000


@pytest.mark.skipif(not os.environ.get("TEST_QDRANT_URL"), reason="needs a real Qdrant server")
def test_a_real_server_takes_more_than_its_request_limit():
    collection = ServerCollection(create_client(os.environ["TEST_QDRANT_URL"], None), uuid4().hex)
    collection.reset(768, IndexPosition("e", 0))
    collection.upsert(create_random_points(8000, 768), IndexPosition("e", 1))
    assert collection.count() == 8000


@pytest.mark.parametrize(
    ("status", "error"), [(400, Unavailable), (503, Unavailable), (401, NewsprismError)]
)
def test_a_server_error_is_never_a_record_error(status, error):
    collection = create_mock_collection(lambda request: httpx.Response(status, text="disk is full"))
    with pytest.raises(error, match=str(status)) as raised:
        collection.upsert(create_random_points(1), IndexPosition("e", 1))
    assert type(raised.value) is error

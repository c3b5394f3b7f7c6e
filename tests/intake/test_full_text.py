"""Following a feed with full text, from a site on loopback into a store."""

import threading
from contextlib import closing
from itertools import islice

import pytest

from newsprism.intake import follow_feeds, read_articles
from newsprism.intake.positions import FileFeedStore
from newsprism.intake.subscriptions import Subscription, to_opml
from newsprism.settings import Settings
from newsprism.storage import feeds
from newsprism.storage.opening import State
from tests.intake.web_site import PARAGRAPHS, TEASER, build_page, run_web_site

SETTINGS = Settings(poll_seconds=0.1, host_interval=0, full_text=True)
PAGE = build_page(TEASER, *PARAGRAPHS)


@pytest.fixture
def site():
    with run_web_site() as site:
        site.set_entry()
        site.routes["/dam"] = PAGE
        yield site


def open_follower(site, store):
    return closing(follow_feeds([f"{site.url}/feed"], SETTINGS, store, threading.Event()))


def read_next_article(batches):
    (article,) = next(filter(None, islice(batches, 2000)))
    return article


def check_page_survives_restart_and_failure(site, open_store):
    release = threading.Event()
    site.routes["/dam"] = lambda: release.wait(30) and PAGE
    with open_follower(site, open_store()) as batches:
        teaser = read_next_article(batches)
        while "/dam" not in site.list_paths():
            assert next(batches) == []
    release.set()
    responses = iter([(500, {}, b""), PAGE])
    site.routes["/dam"] = lambda: next(responses)
    with open_follower(site, open_store()) as batches:
        article = read_next_article(batches)
        assert next(batches) == []
    assert (teaser.body, teaser.text_extent) == (TEASER, "teaser")
    assert (article.key, article.text_extent) == (teaser.key, "full")
    assert article.replaces(teaser.revision, teaser.received_at) and "Zentavia" in article.body
    assert open_store().list_page_jobs([Subscription(f"{site.url}/feed").id]) == []


def test_pending_page_survives_restart_in_database(site, make_storage_options):
    with State(Settings(**make_storage_options()), create=True) as state:
        store = feeds.DatabaseFeedStore(state.database)
        check_page_survives_restart_and_failure(site, lambda: store)
        with state.database.read() as connection:
            (feed,) = feeds.list_feeds(connection)
    assert (feed.articles, feed.pages_read, feed.pages_failed, feed.pages_pending) == (1, 1, 0, 0)


def test_pending_page_survives_restart_in_file(site, tmp_path):
    check_page_survives_restart_and_failure(site, lambda: FileFeedStore(tmp_path / "feeds.json"))


def test_single_read_obeys_the_switch_of_each_feed(site, tmp_path):
    (path := tmp_path / "feeds.opml").write_bytes(
        to_opml([Subscription(f"{site.url}/feed", full_text=False)])
    )
    (article,) = read_articles([str(path)], SETTINGS)
    assert article.body == TEASER and site.list_paths() == ["/feed"]
    path.write_bytes(to_opml([Subscription(f"{site.url}/feed", full_text=True)]))
    (article,) = read_articles([str(path)], Settings(host_interval=0))
    assert article.body.splitlines() == [TEASER, *PARAGRAPHS]


def test_saved_feed_cannot_link_to_a_private_host(site, tmp_path, caplog):
    (path := tmp_path / "saved.xml").write_bytes(site.routes["/feed"][2])
    (article,) = read_articles([str(path)], SETTINGS)
    assert article.body == TEASER and not site.requests
    assert "private address" in caplog.records[-1].reason

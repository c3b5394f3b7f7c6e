"""Feeds and uploads, on a console whose background tasks run."""

from contextlib import suppress

from newsprism.console import ingestion
from newsprism.errors import NewsprismError
from newsprism.intake.subscriptions import parse_feed_list
from newsprism.usecases.uploads import MAX_QUEUED_UPLOADS
from tests.console.consoles import create_client, extract_links, extract_text, serve_in_thread
from tests.harness.plain_client import wait_until


def get_feed_statuses(client):
    return {
        feed["display_url"].rpartition("/")[2]: feed["status"]
        for feed in client.get("/api/feeds").json()
    }


def wait_for_upload(client):
    return wait_until(
        lambda: [
            upload
            for upload in client.get("/api/uploads").json()[:1]
            if upload["status"] in ("done", "failed")
        ]
    )[0]


def test_discovered_feeds_are_added_polled_and_removed(site, open_dependencies):
    site.titles = ["Beekeepers lose half their hives"]
    with serve_in_thread(open_dependencies(allow_private_feeds=True, poll_seconds=0.2)) as client:
        discovery_page = client.post("/feeds", data={"address": site.url})
        urls = extract_links(discovery_page, r'name="url" value="([^"]*)"')
        assert urls == [f"{site.url}/moved", f"{site.url}/broken"]
        assert "Added 2 feeds" in client.post("/feeds/chosen", data={"url": urls}).text

        wait_until(lambda: get_feed_statuses(client) == {"moved": "ok", "broken": "failing"})
        front, feeds = extract_text(client.get("/")), extract_text(client.get("/feeds"))
        assert site.titles[0] in front and "2 feeds: 1 failing" in front
        assert "500" in feeds and "last read just now" in feeds

        exported = client.get("/api/feeds/opml").content
        assert sorted(feed.url for feed in parse_feed_list(exported)) == sorted(urls)
        feeds_page = client.get("/feeds")
        client.post(
            extract_links(feeds_page, r'action="(/feeds/\w+/remove)"')[0]
        ).raise_for_status()
        assert "Following 1 feed" in client.get("/").text
        assert "Added 1 feed" in client.post("/feeds/import", files={"file": exported}).text


def test_no_private_address_is_fetched_unless_the_operator_allows_it(site, open_dependencies):
    with serve_in_thread(open_dependencies(poll_seconds=0.2)) as client:
        response = client.post("/feeds", data={"address": site.url})
        assert response.status_code == 422 and "private address" in response.text
        assert client.post("/api/feeds", json={"url": f"{site.url}/feed"}).status_code == 422
        client.post("/api/feeds/opml", content=f"{site.url}/feed").raise_for_status()
        wait_until(lambda: get_feed_statuses(client) == {"feed": "failing"})
        assert "private address" in client.get("/feeds").text
    assert site.requests == []


def test_upload_locks_the_state_temporarily_and_reports_rejected_rows(
    open_dependencies, open_backend, monkeypatch
):
    monkeypatch.setattr(ingestion, "IDLE_SECONDS", 0)
    rows = b'{"title": "Central bank raises rates"}\n{"title": \n'

    def try_acquire_state():
        with suppress(NewsprismError):
            return open_backend(articles=[])

    with serve_in_thread(open_dependencies()) as client:
        client.post("/uploads", files={"file": ("news.jsonl", rows)}).raise_for_status()
        upload = wait_for_upload(client)
        assert (upload["status"], upload["accepted"], upload["rejected"]) == ("done", 1, 1)
        assert upload["problems"][0] in extract_text(client.get("/feeds"))
        assert "Central bank raises rates" in client.get("/").text

        wait_until(try_acquire_state)
        client.post("/api/uploads?name=more.jsonl", content=rows).raise_for_status()
        upload = wait_for_upload(client)
        assert upload["status"] == "failed" and "another newsprism" in upload["problems"][0]


def test_invalid_feed_requests_are_rejected_by_the_pages_and_the_api(open_backend):
    client = create_client(open_backend())
    for response in (client.post("/feeds/x/remove"), client.delete("/api/feeds/x")):
        assert response.status_code == 404 and "feed has the id" in response.text
    for response in (
        client.post("/feeds/import", files={"file": b"<opml/>"}),
        client.post("/api/feeds/opml", content=b"<opml/>"),
    ):
        assert response.status_code == 422 and "feed list cannot be imported" in response.text
    assert client.post("/feeds/chosen").status_code == 422
    assert client.get("/api/feeds").json() == []


def test_upload_queue_is_bounded(open_backend):
    client = create_client(open_backend())  # It has no thread that consumes the queue.
    statuses = [
        client.post(f"/api/uploads?name={index}.txt", content="A headline").status_code
        for index in range(MAX_QUEUED_UPLOADS + 1)
    ]
    assert statuses == [200] * MAX_QUEUED_UPLOADS + [422]
    names = [upload["name"] for upload in client.get("/api/uploads").json()]
    assert names == [f"{index}.txt" for index in reversed(range(MAX_QUEUED_UPLOADS))]


def test_feeds_keep_their_titles_and_an_invalid_entry_rejects_only_itself(open_backend):
    client = create_client(open_backend())
    urls = ["https://a.example/1", "https://a.example/2"]
    form = {"url": urls[1:], "offered_url": urls, "offered_title": ["", "Sport"]}
    client.post("/feeds/chosen", data=form).raise_for_status()
    opml = b'<opml><outline xmlUrl="ftp://b"/><outline text="C" xmlUrl="https://c.example"/></opml>'
    text = extract_text(client.post("/feeds/import", files={"file": opml}))
    assert "Added 1 feed, and rejected 1" in text and "ftp://b is not a web address" in text
    assert len(client.post("/api/feeds/opml", content=opml).json()["rejected"]) == 1
    assert [feed["title"] for feed in client.get("/api/feeds").json()] == ["C", "Sport"]

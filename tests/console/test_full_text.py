"""The switch for full text, on a console whose background tasks run."""

from tests.console.consoles import extract_text, serve_in_thread
from tests.harness.plain_client import wait_until
from tests.intake.web_site import PARAGRAPHS, TEASER, build_page, run_web_site


def test_feed_is_added_with_full_text_and_switched_off(open_dependencies):
    dependencies = open_dependencies(allow_private_feeds=True, host_interval=0)
    with run_web_site() as site, serve_in_thread(dependencies) as client:
        site.set_entry()
        site.routes["/dam"] = build_page(TEASER, *PARAGRAPHS)
        client.post("/feeds", data={"address": f"{site.url}/feed", "full_text": "true"})
        wait_until(lambda: client.get("/api/feeds").json()[0]["pages_read"])
        assert "full text: 1 page read" in extract_text(client.get("/feeds"))
        assert len(client.get("/api/search?q=Zentavia").json()) == 1

        id = client.get("/api/feeds").json()[0]["id"]
        page = client.post(f"/feeds/{id}/full-text", data={"full_text": "false"})
        assert "the feed's own text only" in extract_text(page)
        assert (
            client.patch(f"/api/feeds/{id}", json={"full_text": None}).json()["full_text"] is None
        )
        assert client.patch("/api/feeds/x", json={"full_text": True}).status_code == 404

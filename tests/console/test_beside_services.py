"""The console beside `serve`, on real Kafka and PostgreSQL servers and behind a TLS proxy."""

import json
from contextlib import ExitStack
from dataclasses import replace

import trustme

from tests.console.accounts import PASSWORD
from tests.console.consoles import extract_total, get_discovered_topics, serve_in_thread
from tests.console.tls_proxy import create_client_context, run_tls_proxy
from tests.harness.consistency import count_discrepancies
from tests.harness.fleet import Fleet
from tests.harness.plain_client import PlainClient, wait_until
from tests.samples import SAMPLE


def test_uploads_and_feeds_reach_the_services_through_kafka(
    kafka, postgres, site, wire_dependencies, tmp_path
):
    storage = {"database_url": postgres.create_database(), "state": tmp_path / "state"}
    broker = {"kafka": kafka.kafka, "topic_prefix": kafka.topic_prefix, "partitions": 2}
    feeds = {"allow_private_feeds": True, "poll_seconds": 0.2}
    authority = trustme.CA()
    with (
        Fleet(replace(kafka, **storage), tmp_path) as fleet,
        PlainClient(kafka) as consumer,
        wire_dependencies(**storage, **broker, **feeds) as dependencies,
        serve_in_thread(dependencies, verify=create_client_context(authority)) as client,
        ExitStack() as stack,
    ):
        fleet.start("all")
        fleet.wait_until_ready()
        client.base_url = proxy_url = stack.enter_context(run_tls_proxy(client.base_url, authority))
        admin = {"name": "Ada", "role": "admin", "password": PASSWORD}
        client.post("/api/users", json=admin).raise_for_status()
        assert client.get("/api/topics").status_code == 401
        login = client.post("/login", data=admin, headers={"Origin": proxy_url})
        assert "; Secure" in login.history[0].headers["Set-Cookie"]
        assert str(login.url) == f"{proxy_url}/"
        client.post("/api/uploads?name=sample.jsonl", content=SAMPLE.read_bytes())
        fleet.wait_until(
            lambda: extract_total(client.get("/search")) == 64 and consumer.is_drained()
        )

        first, second = get_discovered_topics(client)[:2]
        client.post(f"/topics/{first['id']}/merge", data={"into": second["id"]}).raise_for_status()
        client.post("/api/decisions/latest/undo").raise_for_status()
        (entry,) = client.get("/api/search?q=Chile&limit=1").json()
        quakes = entry["article"]["topics"][0]["id"]
        client.post(f"/topics/{quakes}/promote", data={"name": "Quakes"}).raise_for_status()
        client.post(f"/articles/{entry['article']['key']}/topic", data={"label": "NATO"})
        assert {decision["author"] for decision in client.get("/api/decisions").json()} == {"Ada"}

        def get_manual_event_types():
            events = consumer.json("topics.events")
            return {event["type"] for event in events if event["by"] == "person"}

        fleet.wait_until(
            lambda: get_manual_event_types() >= {"merged", "restored", "promoted", "relabeled"}
        )
        sent = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
        # The undo was also a relabelling, so the correction's event may still be on its way.
        fleet.wait_until(lambda: not any(count_discrepancies(fleet, consumer, sent).values()))

        site.titles = ["Magnitude 7.1 earthquake strikes off northern Chile, tsunami alert issued"]
        client.post("/api/feeds", json={"url": f"{site.url}/moved"}).raise_for_status()
        (feed_entry,) = wait_until(lambda: client.get("/api/articles?source=Loop").json())
        assert feed_entry["article"]["topics"][0]["name"] == "Quakes"
        assert [feed["status"] for feed in client.get("/api/feeds").json()] == ["ok"]

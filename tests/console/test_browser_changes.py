"""Feeds, uploads, watches and corrections, in headless Chromium."""

import time

from tests.console.consoles import get_discovered_topics, serve_in_thread
from tests.notifier.servers import run_receiver
from tests.samples import make_article


def test_discovered_feeds_are_added_and_the_failing_one_is_removed(tab, site, open_dependencies):
    site.titles = ["Beekeepers lose half their hives"]
    with serve_in_thread(open_dependencies(allow_private_feeds=True, poll_seconds=0.2)) as client:
        tab.open(client)
        tab.navigate_via("#add-feed input", site.url)
        tab.click("#offered [type=checkbox]:not(:checked)")
        tab.navigate_via("#offered button")
        tab.wait_until(lambda: tab.get_texts(".feed .badge") == ["failing", "working"])
        assert tab.wait_for_text(".feed .warning", "500")

        tab.wait_until(lambda: client.get("/api/articles").json())
        tab.open(client)
        assert tab.get_texts("#latest h3") == site.titles
        assert tab.get_texts(".pulse.failing") == ["2 feeds: 1 failing"]

        tab.navigate_via(".pulse")
        tab.navigate_via(".feed:has(.failing) button")
        assert tab.get_texts(".pulse.ok") == ["Following 1 feed"]


def test_upload_is_labelled_and_reports_its_rejected_row(tab, open_dependencies, tmp_path):
    (file := tmp_path / "news.jsonl").write_text('{"title": "Bank raises rates"}\n{"title": \n')
    with serve_in_thread(open_dependencies()) as client:
        tab.open(client, "/feeds")
        tab.click("details:has(#upload) summary")
        tab.find_element("#upload input").send_keys(str(file))
        tab.navigate_via("#upload button")
        assert tab.get_texts("#preview h3") == ["Bank raises rates"]
        tab.navigate_via("#refresh")
        tab.navigate_via("#confirm")
        assert tab.wait_for_text("#loads .badge", "done")
        assert tab.get_texts("#loads .facts span") == ["1 article taken in", "1 rejected"]
        tab.navigate_via("#loads a")
        assert tab.get_texts("#latest h3") == ["Bank raises rates"]


def test_merge_keeps_one_watch_and_confirms_before_muting_it(tab, sample, open_dependencies):
    with serve_in_thread(open_dependencies()) as client:
        first, second, muted = get_discovered_topics(client)[:3]
        client.post(f"/topics/{muted['id']}/mute").raise_for_status()
        for topic in (second, first):
            tab.open(client, f"/topic?id={topic['id']}")
            tab.navigate_via("#manage > form button")
        assert len(tab.get_texts(".saved a")) == 2

        for topic, other in (first, second), (second, muted):
            tab.open(client, f"/topic?id={topic['id']}")
            tab.click("#merge summary")
            tab.navigate_via("#merge input", other["name"])
        assert tab.wait_for_text(".warning", "would fall silent")
        tab.navigate_via("[name=muting][value=end]")
        tab.open(client, "/watches")
        assert tab.get_texts(".saved a") == [muted["name"]] and not tab.get_texts(".saved .failing")


def test_watches_page_shows_failing_delivery(tab, sample, open_dependencies):
    with run_receiver() as receiver:
        receiver.responses = [(500, {})] * 100
        dependencies = open_dependencies(destination=[f"desk=json://{receiver.address}/desk"])
        with serve_in_thread(dependencies, ingest=True) as client:
            tab.open(client, "/watches")
            tab.navigate_via("#new-watch [name=query]", "Coquimbo")
            client.backend.ingestion.store(
                [make_article("Coquimbo reopens", received_at=time.time())]
            )
            tab.wait_until(lambda: tab.browser.refresh() or tab.get_texts("#delivery .failing"))
            assert tab.wait_for_text("#watch-delivery.warning", "1 match is waiting")


def test_none_of_these_correction_is_applied_and_undone(tab, sample, open_dependencies):
    with serve_in_thread(open_dependencies()) as client:
        key = client.get("/api/articles?topic=NATO").json()[0]["article"]["key"]
        tab.open(client, f"/articles/{key}")
        tab.click("#correct summary")
        tab.navigate_via("#correct [name=none]")
        assert tab.get_texts(".actions h2") == ["Discovered topic", "Review"]

        tab.navigate_via(".notice button")
        tab.open(client, f"/articles/{key}")
        assert tab.get_texts(".actions .ranking a")[0] == "NATO"

        tab.open(client, "/topics?show=known")
        tab.navigate_via("#unused a")
        assert tab.wait_for_text(".nothing", "No article has this topic yet")


def test_a_topic_is_defined_and_edited_and_a_story_is_split(tab, sample, open_dependencies):
    with serve_in_thread(open_dependencies()) as client:
        tab.open(client, "/beats?name=Quakes&description=Earthquakes+and+tremors")
        tab.click("#questions input[value=yes]")
        tab.navigate_via("#definition .card > button")
        assert tab.wait_for_text("#answered summary", "1 earlier answer")
        assert tab.get_texts("#preview h3")
        tab.find_element("[name=name]").send_keys(" abroad")
        tab.click("#definition .card summary")
        tab.find_element("[name=must_not]").send_keys("football")
        tab.navigate_via("[name=save]")
        assert tab.get_texts("h1") == ["Quakes abroad"]
        tab.navigate_via("#redefine")
        assert tab.find_element("[name=must_not]").get_attribute("value") == "football"
        assert tab.wait_for_text("#answered summary", "1 earlier answer")

        story = client.get("/api/stories?days=0").json()[0]
        tab.open(client, f"/stories/{story['id']}")
        tab.navigate_via("#manage a[href$=split]")
        tab.click("#split [type=checkbox]")
        tab.navigate_via("#split [name=name]", "A story apart")
        assert tab.get_texts("h1") == ["A story apart"]
        tab.navigate_via("#manage a[href$=merge]")
        tab.navigate_via(f"#targets [value='{story['id']}']")
        assert client.get("/api/stories?days=0").json()[0]["articles"] == story["articles"]

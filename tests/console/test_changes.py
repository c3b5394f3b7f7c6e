"""Labelling posted articles, curation, watches and briefings."""

import re
import time

import pytest

from newsprism.notifier.service import Notifier
from tests.console.consoles import (
    EARTHQUAKE_IDS,
    create_client,
    extract_links,
    extract_text,
    extract_total,
    get_discovered_topics,
)
from tests.notifier.servers import run_receiver
from tests.samples import make_article

QUAKE = {
    "title": "Chile earthquake: death toll rises as aftershocks hit Coquimbo",
    "source": "A Wire",
    "published_at": "2027-01-02T10:00:00Z",
}


def submit_form(client, page, label):
    """Submit the form whose only control is the button `label`."""
    (action,) = extract_links(page, rf'action="([^"]*)"><button[^>]*>{label}<')
    return client.post(action).raise_for_status()


def test_preview_and_stored_article_get_the_same_labels(client, open_backend):
    owner = create_client(open_backend(articles=[]))
    stored_ids = {story["id"] for story in client.get("/api/stories?limit=100").json()}
    stored_ids |= {topic["id"] for topic in client.get("/api/topics?min_size=1").json()}
    empty_id_counts = []
    for title in (QUAKE["title"], "NATO ministers meet in Brussels", "Knitting club turns fifty"):
        before = extract_total(client.get("/search"))
        previewed = client.post("/api/label", json=QUAKE | {"title": title}).json()
        assert not previewed["stored"] and "only reads" in previewed["note"]
        persisted = owner.post("/api/label", json=QUAKE | {"title": title}).json()
        assert persisted["stored"] and extract_total(client.get("/search")) == before + 1
        previewed, persisted = (
            [item["article"]["topics"][0]["id"], item["article"]["story"]["id"]]
            for item in (previewed, persisted)
        )
        assert previewed == [id if id in stored_ids else "" for id in persisted]
        empty_id_counts.append(previewed.count(""))
    assert (empty_id_counts[0], empty_id_counts[-1]) == (0, 2)
    assert not owner.post("/api/label?store=false", json=QUAKE).json()["stored"]


@pytest.mark.parametrize("body", [b"", b"[]", b"{", b"\xff", b'{"url": "x"}', b'{"title": {}}'])
def test_invalid_article_is_rejected_with_a_reason(read_only_client, body):
    response = read_only_client.post("/api/label", content=body)
    assert response.status_code == 422 and response.json()["detail"]


def test_topics_are_renamed_and_merged_and_both_are_undone(client):
    before = get_discovered_topics(client)
    first, second = before[:2]
    page = client.post(f"/topics/{first['id']}/rename", data={"name": "Für <alle>"})
    assert "to “Für &lt;alle&gt;”" in page.text
    conflict = client.post(f"/topics/{second['id']}/rename", data={"name": "für <ALLE>"})
    assert conflict.status_code == 409 and "Another topic is called" in conflict.text

    merged = client.post(f"/api/topics/{second['id']}/merge", json={"into": "Für <alle>"}).json()
    assert merged["name"] == "Für <alle>"
    assert merged["articles"] == first["articles"] + second["articles"]
    assert all(client.get(f"/api/topics/{t['id']}").json() == merged for t in (first, second))

    assert [item["action"] for item in client.get("/api/decisions").json()] == ["merge", "rename"]
    client.post("/api/decisions/latest/undo").raise_for_status()
    assert extract_total(submit_form(client, page, "Undo")) == 4
    assert get_discovered_topics(client) == before


def test_invalid_decision_is_rejected(read_only_client):
    topic = get_discovered_topics(read_only_client)[0]["id"]
    assert "1 to 200" in read_only_client.post(f"/topics/{topic}/rename", data={"name": " "}).text
    assert read_only_client.post(f"/api/topics/{topic}/merge").status_code == 422
    assert read_only_client.post(f"/api/topics/{topic}/retire").status_code == 409
    assert (
        read_only_client.post(f"/api/topics/{topic}/promote", content='{"name": "x"}').status_code
        == 415
    )
    assert read_only_client.post("/api/decisions/7/undo").status_code == 404
    assert read_only_client.get("/api/decisions").json() == []


def test_a_muted_topic_leaves_the_front_page_and_the_digest(client):
    topics = [topic["id"] for topic in get_discovered_topics(client)]
    stories = client.get("/api/stories").json()
    story = next(s for s in stories if s["topic"]["id"] in topics and s["topic"]["score"] == 1)
    topic = story["topic"]["id"]

    def is_shown():
        pages = "".join(client.get(path).text for path in ("/", "/digest?days=7", "/stories"))
        return f"/stories/{story['id']}" in pages or topic in pages

    assert is_shown()
    client.post(f"/topics/{topic}/mute").raise_for_status()
    assert not is_shown() and topic in client.get("/topics?show=muted").text
    client.post(f"/topics/{topic}/unmute").raise_for_status()
    assert is_shown()


def test_merging_watched_topics_leaves_one_watch_and_asks_before_muting_it(client):
    first, second, muted = (topic["id"] for topic in get_discovered_topics(client)[:3])
    for topic in (first, second):
        client.post("/watches", data={"topic": topic}).raise_for_status()
    client.post(f"/topics/{first}/merge", data={"into": second}).raise_for_status()
    assert len(client.get("/api/watches").json()) == 1

    client.post(f"/topics/{muted}/mute").raise_for_status()
    assert client.post(f"/api/topics/{first}/merge", json={"into": muted}).status_code == 409
    question = client.post(f"/topics/{first}/merge", data={"into": muted})
    assert "would fall silent" in question.text
    assert client.get(f"/api/topics/{first}").json() != client.get(f"/api/topics/{muted}").json()
    client.post(f"/topics/{first}/merge", data={"into": muted, "muting": "end"})
    (watch,) = client.get("/api/watches").json()
    assert watch["topic"] == client.get(f"/api/topics/{muted}").json()["id"] and not watch["muted"]


def test_correction_updates_the_model_and_can_be_repeated_and_undone(client):
    topic = get_discovered_topics(client)[0]
    entry = client.get("/api/articles", params={"topic": topic["id"]}).json()[0]
    key = entry["article"]["key"]

    def topics():
        return [
            item["id"] for item in client.get(f"/api/articles/{key}").json()["article"]["topics"]
        ]

    page = client.post(f"/articles/{key}/topic", data={"label": " nato "})
    assert "A person set this label" in page.text and topics() == ["NATO"]
    assert client.get(f"/api/topics/{topic['id']}").json()["articles"] == topic["articles"] - 1
    record = {"title": entry["headline"], "body": entry["excerpt"]}
    again = client.post("/api/label", json=record).json()["article"]
    assert again["topics"][0]["id"] == "NATO" and again["model"] != entry["article"]["model"]

    page = client.post(f"/articles/{key}/topic", data={"label": "", "none": "1"})
    assert topics()[0] not in ("NATO", topic["id"])
    submit_form(client, page, "Undo")
    assert topics() == ["NATO"]
    assert client.post(f"/api/articles/{key}/topic", json={"label": ""}).status_code == 422


def test_promotion_is_idempotent_and_its_topic_can_be_retired(client):
    topic = get_discovered_topics(client)[0]
    for _ in range(2):
        page = client.post(f"/topics/{topic['id']}/promote", data={"name": "Ours / theirs"})
        assert page.is_success and extract_total(page) == topic["articles"]
    assert len(client.get("/api/decisions").json()) == 1
    (retire,) = extract_links(page, r'action="([^"]*/retire)"')
    client.post(retire).raise_for_status()
    assert client.get(f"/api/topics/{topic['id']}").json()["retired"]


def test_a_described_topic_is_learnt_from_answers_and_applies_to_what_is_stored(client):
    stored = [entry["article"] for entry in client.get("/api/articles?limit=100").json()]
    relevant_keys = {item["key"] for item in stored if item["id"] in EARTHQUAKE_IDS}
    draft = {"name": "Quakes", "description": "Earthquakes, tremors"}
    page = client.get("/beats", params=draft)
    asked_keys = []
    for last in ({}, {"save": "1"}):
        keys = set(re.findall(r'type="radio" name="answer-(\w+)" value="yes">', page.text))
        asked_keys += keys - set(asked_keys)
        answers = {f"answer-{key}": "yes" if key in relevant_keys else "no" for key in asked_keys}
        page = client.post("/beats", data=draft | answers | last).raise_for_status()
    assert len(asked_keys) == len(set(asked_keys)) == 10
    labelled_keys = {
        item["article"]["key"] for item in client.get("/api/articles?topic=Quakes").json()
    }
    assert extract_total(page) == len(labelled_keys) and len(
        labelled_keys & relevant_keys
    ) > 0.7 * len(labelled_keys | relevant_keys)
    again = client.post("/api/beats/suggestions", json={"name": "quakes", "description": "x"})
    assert again.status_code == 409 and "another topic is called" in again.json()["detail"]

    saved = client.get("/api/beats/Quakes").json()
    assert {*saved["accepted"], *saved["rejected"]} == set(asked_keys)
    changes = {"name": "Tremors", "rejected": saved["accepted"][:1]}
    topic = client.patch("/api/beats/Quakes", json=changes).json()
    assert (topic["id"], topic["name"]) == ("Quakes", "Tremors")
    rejected = client.get(f"/api/articles/{saved['accepted'][0]}").text
    assert "Tremors" not in rejected
    client.post("/api/decisions/latest/undo", json={}).raise_for_status()
    assert client.get("/api/beats/Quakes").json() == saved
    assert client.get("/api/topics/Quakes").json()["articles"] == len(labelled_keys)


def test_watches_page_shows_delivery_status(sample, open_backend):
    with run_receiver() as receiver:
        destinations = [f"{name}=json://{receiver.address}/{name}" for name in ("desk", "night")]
        backend = open_backend(articles=[], destination=destinations)
        client, dependencies = create_client(backend), backend.dependencies
        notifier = Notifier(backend.find_state(), backend.settings, dependencies.embed)
        notifier.register()
        page = client.post("/watches", data={"query": "Coquimbo", "destination": "night"})
        assert "Goes to night" in page.text and receiver.address not in page.text
        unknown = client.post("/watches", data={"query": "x", "destination": destinations[0]})
        assert unknown.status_code == 422

        backend.ingestion.store([make_article(QUAKE["title"], received_at=time.time())])
        receiver.responses = [(500, {})]
        notifier.run_once()
    assert [post["path"] for post in receiver.pop_posts()] == ["/night"]
    assert re.search(
        "Delivery to night .* is failing.* 1 match is waiting", extract_text(client.get("/watches"))
    )

    assert "Delivery to night is failing" in extract_text(client.get("/stories"))
    assert client.post("/watches", data={"query": "coquimbo", "destination": "desk"}).is_error
    assert client.post("/api/watches", json={"query": "Coquimbo", "name": "Quake"}).is_error
    (watch,) = client.get("/api/watches").json()
    assert (watch["name"], watch["destination"]) == ("Coquimbo", "night")

    briefing = {"name": "Morning briefing", "q": "Chile", "time": "07:30", "day": ["mon", "fri"]}
    page = client.post("/briefings", data=briefing | {"timezone": "America/Santiago"})
    assert "Monday and Friday at 07:30, America/Santiago" in page.text
    (saved,) = client.get("/api/briefings").json()
    assert saved["subjects"]["queries"] == ["Chile"]
    assert 'value="Morning briefing 2"' in page.text
    assert client.post("/briefings", data=briefing | {"q": "Peru"}).status_code == 409
    assert client.post("/api/briefings", json={"name": "morning briefing"}).status_code == 409
    assert client.get("/api/briefings").json() == [saved]
    form = {"time": "08:00, 17:00", "day": ["tue"], "destination": "night"}
    page = client.post(f"/briefings/{saved['id']}", data=form)
    assert "Tuesday at 08:00 and 17:00, America/Santiago" in page.text
    changed = client.patch(f"/api/briefings/{saved['id']}", json={"sections": ["sport"]}).json()
    assert changed["subjects"] == saved["subjects"] | {"sections": ["sport"]}
    assert changed["destination"] == "night"
    client.delete(f"/api/briefings/{saved['id']}").raise_for_status()
    assert client.get("/api/briefings").json() == []


def test_a_digest_covers_the_chosen_subjects(client):
    watch = client.post("/api/watches", json={"query": "Algeciras"}).json()
    assert len(client.get(f"/api/watches/{watch['id']}/articles").json()) == 2
    subjects = {"watch": watch["id"], "q": "Chile", "section": "sport", "days": 7}
    digest = client.get("/api/digest", params=subjects | {"format": "json"}).json()
    assert [chapter["title"] for chapter in digest["chapters"]] == ["Algeciras", "Chile", "Sport"]
    page = client.get("/digest", params=subjects)
    stories = [entry["story"] for chapter in digest["chapters"] for entry in chapter["entries"]]
    assert extract_links(page, r'href="/stories/(\w+)') == stories and len(stories) >= 3
    as_file = client.get(extract_links(page, r'href="(/api/digest[^"]*)"')[0])
    assert "Algeciras" in as_file.text and "digest-2027-01-02.md" in str(as_file.headers)

"""The whole embedded pipeline, with the real encoder and the starter model."""

import copy
import json
import re
import weakref

import pytest

from newsprism import encoding
from newsprism.app.api import Monitor
from newsprism.errors import BadRecord, NewsprismError
from newsprism.tracker.clock import Clock
from tests.samples import SAMPLE, TEST_ENCODER

ROWS = [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()]
WIRE = (
    "A dam above the town of Verrin failed on Friday after three days of heavy rain, flooding the "
    "valley and forcing 4,000 people from their homes. Engineers had warned of cracks in 2024."
)
FOOTER = (
    "Sign up to our morning newsletter for the best of our journalism, delivered to your inbox. "
    "Our readers fund our journalism, so please consider a subscription today. By subscribing to "
    "the newsletter you agree to our terms and our privacy policy. Follow our journalism on social "
    "media, and download our app for breaking alerts. All rights reserved by the publisher."
)


@pytest.fixture(scope="module")
def state_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture(scope="module")
def monitor(state_directory):
    with Monitor(encoder=TEST_ENCODER, state=state_directory) as opened:
        yield opened


def on_day(day, rows):
    """Each test has its own week, and so its own stories."""
    return [{"published_at": f"2026-{day:02}-01T10:00:00Z", **row} for row in rows]


def test_the_sample_has_known_topics_and_named_new_ones(monitor):
    labelled = list(monitor.label(ROWS))
    assert [article.id for article in labelled] == [row["id"] for row in ROWS]
    assert all((article.novelty > 0.5) == (article.status == "new") for article in labelled)
    names = [topic.name.lower() for topic in monitor.topics() if topic.articles >= 3]
    assert "nato" in names
    assert any("strike" in name for name in names) and any(
        "lander" in name or "moon" in name for name in names
    )

    quake = [
        a for a in monitor.export() if a.status == "new" and re.search("Chil|Чили|チリ", a.title)
    ]
    assert len({article.topics[0].id for article in quake}) == 1
    assert len({article.language for article in quake}) >= 3


def test_a_restart_and_another_batch_size_change_nothing(tmp_path):
    with Monitor(encoder=TEST_ENCODER) as monitor:
        expected = list(monitor.label(ROWS))
    labelled = []
    for half in (ROWS[:30], ROWS[30:]):
        with Monitor(encoder=TEST_ENCODER, state=tmp_path) as monitor:
            labelled += [
                a
                for start in range(0, len(half), 4)
                for a in monitor.label(half[start : start + 4])
            ]
    assert labelled == expected


@pytest.mark.parametrize("count", [0, 1, 4])
def test_any_number_of_new_articles_in_a_batch_each_get_a_name(monitor, count):
    headlines = [
        f"Sourdough recipe number {n} wins the village baking contest" for n in range(count)
    ]
    labelled = list(monitor.label([*headlines, f"NATO ministers meet for day {count} in Brussels"]))
    assert [article.status for article in labelled] == ["new"] * count + ["known"]
    assert all(article.topics[0].name and article.story.name for article in labelled)


def test_a_wire_text_on_five_sites_is_one_source(monitor):
    titles = ["Dam fails above Verrin", "Thousands forced from homes as dam fails"]
    rows = [
        {
            "id": f"w{n}",
            "title": titles[n % 2],
            "body": f"CITY {n} (Wire) - {WIRE}",
            "source": f"Site {n}",
        }
        for n in range(5)
    ]
    labelled = list(monitor.label(on_day(1, rows)))
    assert [article.duplicate_of for article in labelled] == [None] + ["w0"] * 4
    assert {(a.story.id, a.story.sources) for a in labelled} == {(labelled[0].story.id, 1)}


@pytest.mark.parametrize(("month", "body"), [(2, WIRE), (3, "")])
def test_a_dressed_up_headline_and_a_tracking_link_make_a_copy(monitor, month, body):
    url = f"https://dailyx.example/dam{month}"
    rows = [
        {"id": "one", "title": "Opinion: Dam fails - Daily X", "body": body, "url": url},
        {"id": "two", "title": "Dam fails", "body": body, "url": f"{url}?utm_source=feed"},
    ]
    assert [article.duplicate_of for article in monitor.label(on_day(month, rows))] == [None, "one"]


@pytest.mark.parametrize(("month", "tag"), [(4, "footer"), (5, "div")])
def test_a_shared_footer_joins_nothing(monitor, month, tag):
    news = {
        "Growth < 2%": "Output slowed last quarter.",
        "Otter spotted in canal": "Walkers saw it at dawn.",
        "Violinist cancels recital": "She has hurt her wrist.",
    }
    rows = [
        {"title": title, "body": f"<p>{text}</p><{tag}>{FOOTER}</{tag}>"}
        for title, text in news.items()
    ]
    labelled = list(monitor.label(on_day(month, rows)))
    assert [article.story.name for article in labelled] == list(news)
    assert not any(article.duplicate_of for article in labelled)


def test_a_huge_article_is_cut_before_it_is_embedded(monitor):
    (article,) = monitor.label(
        {"title": "NATO summit opens", "body": "NATO allies met today. " * 10_000}
    )
    (stored,) = monitor.search(f'story:{article.story.id} "allies met today"').page.items
    assert article.topics[0].id == "NATO"
    assert len(stored.passage) < 1000


def test_a_bad_record_is_reported_after_the_rest_are_labelled(monitor):
    results = monitor.label([{"title": ""}, "Otters return to the river", 7])
    assert next(results).title == "Otters return to the river"
    with pytest.raises(BadRecord, match="2 rejected; the first was record 1"):
        next(results)


def test_an_article_that_breaks_a_stage_is_rejected_alone(monitor, monkeypatch):
    advance, rejected = Clock.advance, []

    def advance_or_fail(clock, article):  # The tracker calls this inside its transaction.
        if article.id == "bad":
            raise RuntimeError("tracker defect")
        return advance(clock, article)

    monkeypatch.setattr(Clock, "advance", advance_or_fail)
    rows = [{"id": id, "title": f"Harbour news {id}"} for id in ("before", "bad", "after")]
    assert [article.id for article in monitor.label(rows, rejected.append)] == ["before", "after"]
    assert [each.where for each in rejected] == ["article bad"]


def test_two_monitors_cannot_write_one_state(monitor, state_directory):
    list(monitor.label("Otters return"))
    with Monitor(encoder=TEST_ENCODER, state=state_directory) as second:
        assert list(second.export())
        with pytest.raises(NewsprismError, match="another newsprism is labelling"):
            list(second.label("Otters leave"))


def test_a_closed_monitor_frees_its_encoder_and_refuses_work(monkeypatch, encoder):
    references = []

    def load_encoder(settings):
        references.append(weakref.ref(loaded := copy.copy(encoder)))
        return loaded

    monkeypatch.setattr(encoding, "load_encoder", load_encoder)
    with Monitor(encoder=TEST_ENCODER) as monitor:
        list(monitor.label(ROWS[:10]))
    assert [reference() for reference in references] == [None]
    monitor.close()
    with pytest.raises(NewsprismError, match="the Monitor is closed"):
        monitor.topics()

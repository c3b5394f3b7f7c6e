"""Entities and tone in the tracker's output, the state, queries and counts."""

import pytest
from sqlalchemy import select

from newsprism.core.events import Labeled, Tone
from newsprism.errors import InvalidInput
from newsprism.storage.maintenance.deletion import delete_articles
from newsprism.storage.queries.arrivals import match_new_articles
from newsprism.storage.queries.articles import select_article_numbers
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.queries.tones import ToneCounts
from newsprism.storage.schema import metadata
from newsprism.text.query.errors import QuerySyntaxError
from newsprism.usecases import entities
from newsprism.usecases.maintenance import create_backup, restore_backup
from newsprism.usecases.selection import Selection
from tests.clustering.synthetic import filter_by_class, rebuild_from_events
from tests.linking.tagged import create_tagged

TEXTS = [
    "[Nvidia] reports results\nShares fell. Buyers sue [Nvidia-] in [#Taiwan]. [AMD+] gains.",
    "[NVIDIA+] beats forecasts as [AMD-] stumbles",
    "[Visa-] is fined over fees",
    "Visa rules change for students in [#Taiwan]",
    "[@Jensen Huang+] of [Nvidia] is praised",
]
QUERIES = {
    "entity:Visa": [3],
    "Visa": [3, 4],
    "entity:nvidia": [1, 2, 5],
    "entity:Unknown": [],
    "Nvidia tone:negative": [1],
    "nvidia tone:positive": [2],
    "Nvidia NOT tone:negative": [2, 5],
    "Huang tone:positive": [5],
    "entity:AMD tone:(negative OR neutral)": [2],
    "(Nvidia tone:positive) OR (Visa tone:negative)": [2, 3],
    "Nvidia NOT Xbox tone:neutral": [5],
    "Taiwan tone:negative": [],
    "tone:negative": [1, 2, 3],
    "fees tone:negative": [3],
    "NOT entity:Taiwan": [2, 3, 5],
}


def track_texts(stages, news):
    items = [create_tagged(news, text, url=f"https://a.example/{len(text)}") for text in TEXTS]
    return items, stages.track(items)


def list_stored_text(stages):
    with stages.state.database.read() as connection:
        return str([connection.execute(select(table)).all() for table in metadata.sorted_tables])


def test_output_export_rebuild_and_repeat_have_the_same_entities(stages_per_database, news):
    stages = stages_per_database
    items, events = track_texts(stages, news)
    labeled = filter_by_class(Labeled, events)

    assert [(item.name, item.type, item.tone) for item in labeled[0].entities] == [
        ("Nvidia", "organization", Tone("negative", 0.9)),
        ("Taiwan", "location", None),
        ("AMD", "organization", Tone("positive", 0.8)),
    ]
    assert labeled[1].entities[0].id == labeled[0].entities[0].id
    assert labeled[1].entities[0].spellings == ["NVIDIA"]
    assert stages.export_articles() == rebuild_from_events(events)
    assert stages.track(items) == labeled


def test_search_and_watches_agree_on_entity_and_tone(stages_per_database, news):
    track_texts(stages_per_database, news)
    expected = {Filter.parse(query=query): numbers for query, numbers in QUERIES.items()}
    expected[Filter.parse(entity="AMD", tone="positive")] = [1]
    expected[Filter.parse(query=["Nvidia", "tone:positive"])] = [2]
    expected[Filter.parse(query="Huang", tone="Neutral")] = []

    with open_reader(stages_per_database.state) as reader:
        for filter, numbers in expected.items():
            assert list(select_article_numbers(reader, filter, "arrival")) == numbers, filter
            assert match_new_articles(reader, [filter], 0, 5) == [numbers], filter


def test_an_unknown_tone_is_rejected():
    with pytest.raises(InvalidInput, match="negative, neutral or positive"):
        Filter.parse(tone="bad")
    with pytest.raises(QuerySyntaxError, match="negative, neutral or positive"):
        Selection().add_query("Nvidia tone:bad")


def test_counts_co_mentions_and_evidence(stages_per_database, news):
    track_texts(stages_per_database, news)
    nvidia = Selection().add_query("Nvidia")
    with open_reader(stages_per_database.state) as reader:
        page = entities.list_entities(reader, Selection(), limit=1)
        locations = entities.list_entities(reader, nvidia, types=["location"]).items
        co_mentions = entities.list_co_mentions(reader, nvidia)
        over_time = entities.count_tones_over_time(reader, nvidia, [0, 1, 2**40])
        ((verdict,),) = entities.explain_tones(reader, nvidia, [1]).values()

    assert (page.total, page.items[0].name, page.items[0].tone) == (
        5,
        "Nvidia",
        ToneCounts(1, 1, 1),
    )
    assert [(item.name, item.articles, item.tone) for item in locations] == [("Taiwan", 1, None)]
    assert [(item.name, item.articles) for item in co_mentions] == [("AMD", 2), ("Jensen Huang", 1)]
    assert over_time == [ToneCounts(), ToneCounts(1, 1, 1)]
    assert (verdict.tone.label, verdict.sentence) == ("negative", "Buyers sue Nvidia in Taiwan.")


def test_deleted_and_edited_articles_leave_no_names(stages_per_database, news):
    stages = stages_per_database
    items, _ = track_texts(stages, news)
    stages.track(
        [
            create_tagged(
                news, "[Mastercard] is fined", id=items[2].article.id, url=items[2].article.url
            )
        ]
    )
    delete_articles(stages.state, [items[4].article.key])

    with open_reader(stages.state) as reader:
        names = {item.name for item in entities.list_entities(reader, Selection()).items}
    assert names == {"Nvidia", "AMD", "Taiwan", "Mastercard"}
    assert "huang" not in list_stored_text(stages).lower()


def test_a_backup_restores_entities(open_stages, news, tmp_path):
    source, target = open_stages(), open_stages()
    track_texts(source, news)
    create_backup(source.state, tmp_path / "backup.zip")
    restore_backup(target.state, tmp_path / "backup.zip", True, None)

    assert target.export_articles() == source.export_articles()

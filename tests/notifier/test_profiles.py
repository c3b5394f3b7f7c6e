"""A watch as a profile: its role, its aliases, its editable query, and `watch:` in queries."""

import pytest

from newsprism.core.access import Actor, act_as
from newsprism.errors import BadRecord, Conflict, InvalidInput, NotFound
from newsprism.storage.queries.arrivals import match_new_articles
from newsprism.storage.queries.articles import list_articles
from newsprism.storage.queries.filter import Filter
from newsprism.usecases.entities import count_tones
from newsprism.usecases.projects import add_project
from newsprism.usecases.selection import Selection
from newsprism.usecases.watches import update_watch
from tests.linking.tagged import create_tagged
from tests.notifier.harness import COOLDOWN, get_titles


def search_titles(harness, query):
    """Return the sorted titles that match `query`, on which both matchers must agree."""
    filter = Filter(queries=(query,))
    with harness.open_reader() as reader:
        views = list_articles(reader, filter, limit=100).items
        assert match_new_articles(reader, [filter], 0, 1000) == [sorted(v.number for v in views)]
    return sorted(view.headline for view in views)


def test_watch_field_matches_the_query_with_its_aliases(harness_per_database):
    harness = harness_per_database
    harness.publish("GM issues a recall", "Chevy issues a recall", "Chevy wins", "Ford recall")
    options = {"name": "General Motors", "aliases": ["Chevy", " Chevy"], "role": "client"}
    watch = harness.add_watch("GM NEAR/3 recall", **options)
    assert (watch.role, watch.aliases) == ("client", ["Chevy"])
    assert harness.add_watch("GM NEAR/3 recall", **options) == watch
    harness.add_watch("Ford", role="rival")
    harness.add_watch(topic="news")
    expected = ["Chevy issues a recall", "GM issues a recall"]
    assert search_titles(harness, 'watch:"general motors"') == expected
    assert search_titles(harness, f"watch:Ford OR watch:{watch.id}") == sorted(
        [*expected, "Ford recall"]
    )
    assert search_titles(harness, f"watch:news AND NOT watch:{watch.id}") == [
        "Chevy wins",
        "Ford recall",
    ]
    add_project(harness.database, "Acme")
    with act_as(Actor(project="acme")), pytest.raises(NotFound, match="no watch has"):
        search_titles(harness, f"watch:{watch.id}")


def test_watch_field_keeps_the_strictness_and_the_tone_targets(harness):
    harness.publish("Prices climb", about="inflation")
    harness.stages.track([create_tagged(harness.news, "[Nvidia+] beats [Intel-]")])
    harness.add_watch("about:inflation", name="Prices")
    harness.add_watch("Nvidia")
    assert search_titles(harness, "watch:Prices") == ["Prices climb"]
    assert search_titles(harness, "watch:Nvidia tone:negative") == []
    with harness.open_reader() as reader:
        assert count_tones(reader, Selection(Filter(queries=("watch:Nvidia",)))).positive == 1
        update_watch(harness.database, "Prices", strictness=3)
    with harness.open_reader() as reader:
        assert reader.parse_query("watch:Prices").root.strictness == 3


def test_edited_query_and_aliases_apply_to_later_alerts(harness):
    harness.run_notifier()
    watch = harness.add_watch("Tesla")
    harness.publish("Tesla opens a plant")
    assert get_titles(harness.run_notifier()) == [["Tesla opens a plant"]]
    updated = update_watch(harness.database, "Tesla", query="Tesla NOT coil", aliases=["TSLA"])
    assert (updated.id, updated.query) == (watch.id, "Tesla NOT coil")
    harness.publish("A Tesla coil sparks", "TSLA falls", "TSLA coil")
    assert get_titles(harness.run_notifier(COOLDOWN)) == [["TSLA falls"]]


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"query": "ford"}, Conflict, "already has the query"),
        ({"query": "(Tesla"}, BadRecord, "never closed"),
        ({"query": "watch:Group"}, InvalidInput, "refers to itself"),
        ({"query": "watch:Missing"}, NotFound, "no watch has"),
        ({"role": "friend"}, InvalidInput, "client, rival or none"),
        ({"aliases": ["?!"]}, InvalidInput, "no letter or digit"),
    ],
)
def test_invalid_change_leaves_the_watch_unchanged(harness, options, error, message):
    harness.add_watch("Tesla", name="Client")
    harness.add_watch("Ford")
    harness.add_watch("watch:Client OR watch:Ford", name="Group")
    before = harness.list_watches()
    with pytest.raises(error, match=message):
        update_watch(harness.database, "Client", **options)
    assert harness.list_watches() == before

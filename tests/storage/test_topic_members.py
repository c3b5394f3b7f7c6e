"""An edit moves an article between a discovered topic and a known one."""

import pytest
from msgspec.structs import replace

from newsprism.core.events import Classified, TopicEvent
from newsprism.storage.clusters import TOPICS
from tests.clustering.synthetic import (
    as_known,
    as_new,
    filter_by_class,
    filter_by_type,
    rebuild_from_events,
)
from tests.samples import NOW


@pytest.fixture(params=["kafka", "embedded"])
def runner(request, stages_per_database):
    """Return stages configured as each runner does: the embedded one resolves identities itself."""
    for stage in (stages_per_database.clusterer, stages_per_database.tracker):
        stage.resolves_identities = request.param == "kafka"
    return stages_per_database


def create_revisions(news, *subjects, interval=60):
    fields = {"id": "edited", "title": "Dam fails", "url": "https://example.org/dam"}
    return [
        news.create_articles(
            subject, body=f"Update {index}.", received_at=NOW + index * interval, **fields
        )
        for index, subject in enumerate(subjects)
    ]


def assert_sizes_match_export(stages):
    with stages.state.database.read() as connection:
        sizes = {
            record.id: record.size for record, _ in TOPICS.find_clusters(connection) if record.size
        }
    assert sizes == {id: size for id, size in stages.count_topic_sizes().items() if id != "news"}


def test_an_article_edited_into_a_known_topic_leaves_its_discovered_topic(runner, news):
    subject = news.create_subject()
    first, second, third = create_revisions(news, subject, subject, subject)
    events = runner.discover(first + news.create_articles(subject, 5))
    (id,) = runner.count_topic_sizes()
    events += runner.track(second)
    assert runner.get_topic(id).size == 5
    events += runner.discover(news.create_articles(subject))
    assert runner.get_topic(id).size == 6
    assert rebuild_from_events(events) == runner.export_articles()
    events += runner.discover(third)
    assert runner.get_topic(id).size == 7
    assert rebuild_from_events(events) == runner.export_articles()


def test_a_topic_closes_when_its_last_article_is_edited_into_a_known_topic(runner, news):
    subject = news.create_subject()
    first, second = create_revisions(news, subject, subject)
    runner.discover(first)
    (id,) = runner.count_topic_sizes()
    runner.track(second)
    events = filter_by_class(TopicEvent, runner.discover(news.create_articles(subject)))
    assert [event.topic for event in filter_by_type(events, "closed")] == [id]
    assert (runner.get_topic(id).status, runner.get_topic(id).size) == ("closed", 0)


@pytest.mark.parametrize("interval", [0, 60])
@pytest.mark.parametrize("known_index", [0, 1])
@pytest.mark.parametrize("tracker_order", [(0, 1), (1, 0)])
def test_sizes_are_right_in_any_order_of_arrival(
    stages, news, interval, known_index, tracker_order
):
    subject = news.create_subject()
    stages.discover(news.create_articles(subject, 3))
    revisions = [
        as_known(items)
        if index == known_index
        else filter_by_class(Classified, stages.clusterer.process(as_new(items)))
        for index, items in enumerate(create_revisions(news, subject, subject, interval=interval))
    ]
    for index in tracker_order:
        stages.store(revisions[index])
    assert len(stages.export_articles()) == 4
    assert_sizes_match_export(stages)


@pytest.mark.parametrize("status", ["live", "closed"])
def test_an_edit_leaves_a_topic_that_is_not_in_memory(open_stages, news, status):
    stages, subject = open_stages(live_topics=10), news.create_subject()
    first, second = create_revisions(news, subject, news.create_subject())
    stages.discover(first + news.create_articles(subject, 30) + news.create_unrelated(20))
    record = stages.get_topic(stages.export_articles()[0].topics[0].id)
    with stages.state.database.write() as connection:
        TOPICS.write(connection, [(replace(record, status=status), None)])
    stages.restart()
    stages.discover(second)
    assert stages.get_topic(record.id).size == 30
    assert_sizes_match_export(stages)

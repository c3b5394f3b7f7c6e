import random
from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from newsprism.archive.rebuild import rebuild
from newsprism.clustering.cluster import SAMPLE_SIZE
from newsprism.core.arrays import normalize_vectors, pack_vector, unpack_vector
from newsprism.core.events import Classified, Labeled, StoryEvent, TopicCommand, TopicEvent
from newsprism.errors import NewsprismError
from newsprism.storage.cluster_cache import INDEX_HITS
from tests.clustering.synthetic import (
    ArticleFactory,
    Stages,
    as_new,
    filter_by_class,
    filter_by_type,
)
from tests.harness.streams import compute_b_cubed, run_batches
from tests.samples import NOW

URL = "https://example.org/edited"
BODY = "More soon."  # An edit must have some of the earlier text.


def get_topic_ids(events):
    return [article.topics[0].id for article in filter_by_class(Labeled, events)]


def get_final_topic_ids(stages):
    return get_topic_ids(stages.export_articles())


def filter_topic_events(events, type):
    return filter_by_type(filter_by_class(TopicEvent, events), type)


def create_drifting_articles(news, subject, other, steps):
    """Return `steps` articles whose vectors interpolate from `subject` to `other`."""
    shares = np.linspace(0, 1, steps)
    return [
        news.create_articles(normalize_vectors((1 - share) * subject + share * other), cosine=0.98)[
            0
        ]
        for share in shares
    ]


def create_converging_articles(news):
    """Return articles on two subjects whose vectors converge."""
    subject_a, subject_b = news.create_subject(), news.create_subject()
    pairs = [(subject_a, subject_b)] * 2 + [
        (
            normalize_vectors(subject_a + 0.6 * subject_b),
            normalize_vectors(subject_b + 0.6 * subject_a),
        )
    ] * 2
    return [news.create_articles(subject, cosine=0.99)[0] for pair in pairs for subject in pair]


def add_vector_offset(items, offset):
    """Return `items` with `offset` added to their vectors, to simulate a language's bias."""
    vectors = (
        pack_vector(normalize_vectors(unpack_vector(item.embedding.vector) + offset))
        for item in items
    )
    return [
        replace(item, embedding=replace(item.embedding, vector=vector))
        for item, vector in zip(items, vectors, strict=True)
    ]


def create_mixed_stream(news):
    """Return a stream with merges, splits, moves, two languages and a topic over `SAMPLE_SIZE`."""
    subject_a, subject_b = news.create_subject(), news.create_subject()
    scattered = [
        item
        for _ in range(2)
        for item in news.create_articles(news.create_subject(), 30, cosine=0.55)
    ]
    foreign = add_vector_offset(
        news.create_unrelated(30, language="om"), 0.8 * news.create_subject()
    )
    others = scattered + foreign + news.create_articles(news.create_subject(), SAMPLE_SIZE + 20)
    random.Random(0).shuffle(others)
    diverging = (
        create_drifting_articles(news, subject_a, subject_b, 8)
        + news.create_articles(subject_b, 12)
        + news.create_articles(subject_a, 12)
    )
    return diverging + create_converging_articles(news) + others


def test_a_topic_keeps_its_id_across_other_news_and_a_restart(stages, news):
    flood = news.create_subject()
    first = get_topic_ids(
        stages.discover(news.create_articles(flood, 3) + news.create_unrelated(500))
    )
    stages.restart()
    assert get_topic_ids(stages.discover(news.create_articles(flood))) == first[:1] == first[2:3]


def test_dissimilar_articles_form_singleton_topics(stages, news):
    stages.discover(news.create_unrelated(100))
    assert len(stages.count_topic_sizes()) == 100


def test_converging_topics_merge_into_the_older_and_leave_a_redirect(stages, news):
    events = stages.discover(create_converging_articles(news))
    older, younger = (event.topic for event in filter_topic_events(events, "created"))
    (merge,) = filter_topic_events(events, "merged")
    assert (merge.topic, merge.into) == (younger, older)
    assert stages.count_topic_sizes() == {older: 8}
    assert (stages.get_topic(younger).id, stages.get_topic(younger).size) == (older, 8)


def test_bimodal_topic_splits_and_the_oldest_member_keeps_the_id(stages, news):
    subject_a, subject_b = news.create_subject(), news.create_subject()
    events = stages.discover(
        news.create_articles(subject_a, 4)
        + create_drifting_articles(news, subject_a, subject_b, 8)
        + news.create_articles(subject_b, 20)
        + news.create_articles(subject_a, 20)
    )
    split = max(filter_topic_events(events, "split"), key=lambda event: event.size)
    final_ids = get_final_topic_ids(stages)
    assert set(final_ids[:7] + final_ids[-20:]) == {split.parent} == {get_topic_ids(events)[0]}
    assert set(final_ids[10:32]) == {split.topic}
    assert stages.get_topic(split.topic).size == final_ids.count(split.topic)


def test_early_outlier_is_reassigned_to_a_later_topic(stages, news):
    subject_a, subject_b = news.create_subject(), news.create_subject()
    early_article = news.create_articles(normalize_vectors(subject_a + 2 * subject_b), cosine=0.99)
    events = stages.discover(
        news.create_articles(subject_a)
        + early_article
        + news.create_articles(subject_b, 3)
        + news.create_articles(subject_a, 6)
    )
    assert get_topic_ids(events)[0] == get_topic_ids(events)[1]
    final_ids = get_final_topic_ids(stages)
    assert compute_b_cubed(final_ids, [1, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1]) == 1


def test_a_language_does_not_become_a_topic(stages, news):
    language, subject = 0.8 * news.create_subject(), news.create_subject()
    items = news.create_unrelated(80, language="om") + news.create_articles(
        subject, 8, language="om"
    )
    stages.discover(add_vector_offset(items, language))
    final_ids = get_final_topic_ids(stages)
    assert len(set(final_ids[-8:])) == 1
    assert len(set(final_ids[20:80])) > 50


@pytest.mark.parametrize("language", ["pl", "om"])
def test_single_subject_stream_forms_one_topic(stages, news, language):
    items = news.create_articles(
        news.create_subject(), 150, cosine=0.65, title="Wisła", language=language
    )
    stages.discover(items)
    assert list(stages.count_topic_sizes().values()) == [150]


@pytest.fixture(scope="module")
def single_batch_run(tmp_path_factory):
    items = create_mixed_stream(ArticleFactory())
    with Stages(state=tmp_path_factory.mktemp("state")) as stages:
        return items, stages.discover(items), stages.export_articles()


def test_labelled_articles_and_events_rebuild_the_export(single_batch_run):
    _, events, exported = single_batch_run
    assert {"merged", "split", "moved"} <= {
        event.type for event in filter_by_class(TopicEvent, events)
    }
    repeated = events + events[-20:]
    replayed = rebuild(
        *(filter_by_class(kind, repeated) for kind in (Labeled, TopicEvent, StoryEvent))
    )
    assert get_topic_ids(replayed) == get_topic_ids(exported)


@pytest.mark.parametrize(
    ("batch_size", "replica_count", "restarts"), [(7, 1, 0), (33, 1, 1), (16, 2, 0)]
)
def test_batch_size_restarts_and_replicas_change_no_output(
    single_batch_run, stages, open_stages, batch_size, replica_count, restarts
):
    items, outputs = as_new(single_batch_run[0]), []
    clusterers = [stages.create_clusterer() for _ in range(replica_count)]
    for batch_index, start in enumerate(range(0, len(items), batch_size)):
        clusterer = (
            stages.create_clusterer() if restarts else clusterers[batch_index % replica_count]
        )
        outputs += run_batches([clusterer], items[start : start + batch_size])
    expected = open_stages().clusterer.process(items)
    assert filter_by_class(TopicEvent, outputs) == filter_by_class(TopicEvent, expected)
    labels = [
        [item.topics for item in filter_by_class(Classified, run)] for run in (outputs, expected)
    ]
    assert labels[0] == labels[1]


def test_preview_has_no_side_effects(stages, open_stages, news):
    items = as_new(
        add_vector_offset(news.create_unrelated(40, language="om"), 0.8 * news.create_subject())
    )
    stages.clusterer.preview(items[20:])
    expected = filter_by_class(TopicEvent, open_stages().clusterer.process(items))
    assert filter_by_class(TopicEvent, stages.clusterer.process(items)) == expected


def test_replay_is_idempotent(stages, news):
    items = news.create_articles(news.create_subject(), 10)
    (id,) = set(get_topic_ids(stages.discover(items + items[:2])))
    assert get_topic_ids(stages.discover(items)) == [id] * 10
    assert stages.get_topic(id).size == 10


def test_an_edit_that_changes_subject_changes_topic(stages, news):
    flood, strike = news.create_subject(), news.create_subject()
    ids = get_topic_ids(
        stages.discover(
            news.create_articles(flood, url=URL, body=BODY)
            + news.create_articles(flood)
            + news.create_articles(strike, 2)
        )
    )
    stages.discover(news.create_articles(strike, id="a1", url=URL, body=BODY, received_at=NOW + 1))
    assert stages.count_topic_sizes() == {ids[0]: 1, ids[2]: 3}


def test_a_curated_topic_keeps_its_members_and_its_name(stages, news):
    subject_a, subject_b = news.create_subject(), news.create_subject()
    (id,) = set(
        get_topic_ids(
            stages.discover(
                news.create_articles(normalize_vectors(subject_a + subject_b), 2, cosine=0.99)
            )
        )
    )
    stages.curator.apply_command(TopicCommand(id="1", action="rename", topic=id, name="Ours"))
    stages.discover(
        [
            item
            for _ in range(15)
            for item in news.create_articles(subject_a) + news.create_articles(subject_b)
        ]
    )
    assert (stages.get_topic(id).name, stages.count_topic_sizes()) == ("Ours", {id: 32})


def test_empty_curated_topic_gains_no_members(stages, news):
    (id,) = get_topic_ids(stages.discover(news.create_unrelated(1, url=URL, body=BODY)))
    stages.curator.apply_command(TopicCommand(id="1", action="rename", topic=id, name="Ours"))
    subject = news.create_subject()
    stages.discover(
        news.create_articles(subject, id="a1", url=URL, body=BODY, received_at=NOW + 1)
        + news.create_articles(subject, 6)
    )
    stages.restart()
    stages.discover(news.create_articles(subject, 6))
    assert stages.get_topic(id).size == 0
    assert list(stages.count_topic_sizes().values()) == [13]


def test_unacknowledged_events_are_published_after_a_restart(stages, news):
    unpublished = filter_by_class(
        TopicEvent, stages.clusterer.process(as_new(news.create_unrelated(3)))
    )
    stages.restart()
    assert stages.clusterer.process([]) == unpublished and len(unpublished) == 3
    stages.clusterer.acknowledge_published()
    assert stages.clusterer.process([]) == []


def test_failed_batch_rolls_back_the_working_set(stages, news):
    class FailingOnceNamer:
        failed = False

        def generate_names(self, topics):
            if not self.failed:
                self.failed = True
                raise OSError("out of memory")
            return ["Name"] * len(topics)

    clusterer, items = (
        stages.create_clusterer(FailingOnceNamer()),
        as_new(news.create_articles(news.create_subject(), 5)),
    )
    with pytest.raises(OSError):
        clusterer.process(items)
    (created,) = filter_topic_events(clusterer.process(items), "created")
    assert stages.get_topic(created.topic).size == 5


def test_working_set_is_bounded_and_no_topic_closes(open_stages, news):
    stages, subject = open_stages(live_topics=10), news.create_subject()
    outputs = []
    for _ in range(15):
        outputs += stages.clusterer.process(as_new(news.create_articles(subject)))
        assert len(stages.clusterer.engine.candidates) <= 10 + INDEX_HITS
        outputs += stages.clusterer.process(as_new(news.create_unrelated(20)))
    assert not filter_topic_events(outputs, "closed")
    sizes = Counter(item.topics[0].id for item in filter_by_class(Classified, outputs))
    assert sizes.most_common(1)[0][1] == 15


def test_vector_of_another_encoder_is_rejected(stages, news):
    (item,) = news.create_unrelated(1)
    with pytest.raises(NewsprismError, match="reindex"):
        stages.discover([replace(item, embedding=replace(item.embedding, encoder="other"))])

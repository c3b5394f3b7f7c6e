import pytest

from newsprism.classifier.stage import Classifier
from newsprism.core.events import Known, SectionLabel, Verdict
from newsprism.errors import NewsprismError
from newsprism.models.repository import MAX_VERSIONS
from newsprism.trainer.decisions import rename_topic
from newsprism.trainer.learning import learn_examples
from tests.models.samples import (
    create_repository,
    embed_titles,
    get_items,
    get_small_model,
    load_examples,
)

SPORT = SectionLabel.from_id("sport", 0.9)


@pytest.fixture
def models(encoder, tmp_path):
    return create_repository(get_small_model(encoder), tmp_path)


def mark_known(batch, version, section=SPORT):
    verdict = Verdict(0.1, version, section=section)
    return [Known(item.article, item.embedding, verdict) for item in batch]


def test_label_score_is_low_when_no_topic_fits(encoder):
    model = get_small_model(encoder)
    batch = embed_titles(encoder, "Covid infections rise again", "Measles spreads among children")
    assert (model.predict_probabilities(batch)[:, 0] > 0.9).all()
    [covid], [measles] = model.predict_labels(batch)
    assert covid.id == measles.id == "CoronavirusInfection"
    assert covid.score > 0.9 and measles.score < 0.5


def test_labels_do_not_depend_on_the_batch(models, encoder, settings):
    batch = mark_known(
        get_items(load_examples(encoder, "Drugs", "NATO")), models.get_index().current
    )
    classifier = Classifier(models, settings)
    assert classifier.process(batch) == [classifier.process([item])[0] for item in batch]
    assert classifier.process([]) == []


def test_each_article_uses_the_model_version_of_its_verdict(models, encoder, settings):
    drugs = load_examples(encoder, "Drugs")
    classifier, before = Classifier(models, settings), models.get_index().current
    after, item = learn_examples(models, drugs).version, get_items(drugs)[5:6]
    results = classifier.process(
        mark_known(item, before) + mark_known(item, after) + mark_known(item, before)
    )
    assert [result.topics[0].id == "Drugs" for result in results] == [False, True, False]


def test_unknown_version_raises_unless_the_message_is_format_1(models, encoder, settings):
    classifier, batch = Classifier(models, settings), embed_titles(encoder, "NATO summit opens")
    assert (
        classifier.process(mark_known(batch, "1-00000000", section=None))[0].topics[0].id == "NATO"
    )
    with pytest.raises(NewsprismError, match="no version 1-00000000"):
        classifier.process(mark_known(batch, "1-00000000"))


def test_deleted_version_falls_back_to_the_current_version(models, encoder, settings):
    pending = mark_known(embed_titles(encoder, "NATO summit opens"), models.get_index().current)
    for number in range(MAX_VERSIONS):
        rename_topic(models, "NATO", "Alliance", f"d{number}")
    assert Classifier(models, settings).process(pending)[0].topics[0].name == "Alliance"

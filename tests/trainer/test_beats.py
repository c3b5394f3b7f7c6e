from dataclasses import replace

import numpy as np
import pytest

from newsprism.errors import NewsprismError
from newsprism.models.questions import select_questions
from newsprism.trainer.beats import BeatDraft, fit_beat
from newsprism.trainer.decisions import add_beat, retire_topic, teach_examples, undo_decision
from tests.models.samples import (
    embed_titles,
    get_items,
    load_examples,
    predict_topics,
)

DRAFT = BeatDraft("Green power", "Solar, wind and other renewable energy.")
WIND, SOLAR = (
    "New offshore wind farm starts generating",
    "Town installs solar panels on its schools",
)


def suggest_articles(draft, articles, encoder, settings, count=5):
    probabilities = fit_beat(draft, articles, encoder, settings).predict_probabilities(articles)
    return select_questions(articles, probabilities, draft.accepted, draft.rejected, count)


@pytest.fixture(scope="module")
def pool(encoder):
    """Return the positives followed by five times as many negatives, and the positive count."""
    others = ("sport", "health", "labour", "education", "religion", "crime, law and justice")
    on_topic = get_items(load_examples(encoder, "AlternativeEnergy"))[2:]
    return on_topic + get_items(load_examples(encoder, *others, starter="general")), len(on_topic)


@pytest.fixture(scope="module")
def answered_draft(pool, encoder, settings):
    (articles, positive_count), draft = pool, DRAFT
    for _ in range(2):
        suggested = suggest_articles(draft, articles, encoder, settings, count=10)
        accepted = [
            *draft.accepted,
            *(articles[index] for index in suggested if index < positive_count),
        ]
        rejected = [
            *draft.rejected,
            *(articles[index] for index in suggested if index >= positive_count),
        ]
        draft = replace(draft, accepted=accepted, rejected=rejected)
    return draft


def test_beat_generalizes_from_twenty_answers(answered_draft, pool, encoder, settings):
    articles, positive_count = pool
    assert (
        len({item.article.key for item in (*answered_draft.accepted, *answered_draft.rejected)})
        == 20
    )
    predicted = (
        fit_beat(answered_draft, articles, encoder, settings).predict_probabilities(articles) > 0.5
    )
    assert predicted[:positive_count].mean() > 0.75 and predicted[positive_count:].mean() < 0.02


def test_duplicates_are_suggested_once_and_a_small_pool_suffices(encoder, settings):
    articles = embed_titles(encoder, "Late goal wins the cup", WIND, WIND)
    assert suggest_articles(DRAFT, articles, encoder, settings) == [1, 0]
    assert select_questions([], np.zeros(0), [], [], 5) == []
    rejected = replace(DRAFT, rejected=articles[:1])
    assert np.array_equal(
        fit_beat(rejected, [], encoder, settings).predict_probabilities(articles) > 0.5, [0, 1, 1]
    )


def test_a_beat_is_a_known_topic_until_it_is_retired_or_undone(
    models, answered_draft, pool, encoder, settings
):
    beat = fit_beat(answered_draft, pool[0], encoder, settings)
    batch = embed_titles(encoder, WIND, "NATO summit opens", "Late goal wins the cup")
    assert "Green power" in add_beat(models, beat, "d1").known_topics
    assert predict_topics(models, batch) == ["Green power", "NATO", "new"]
    with pytest.raises(NewsprismError, match="already exists"):
        add_beat(models, beat, "d2")
    retire_topic(models, "green power", "d3")
    assert predict_topics(models, batch) == ["new", "NATO", "new"]
    undo_decision(models, "d3")
    teach_examples(models, batch[:1], None, "d4")
    assert predict_topics(models, batch[:1] + embed_titles(encoder, SOLAR)) == [
        "new",
        "Green power",
    ]
    assert "Green power" not in undo_decision(models, "d1").known_topics


@pytest.mark.parametrize("queries", [{"must": "solar"}, {"must_not": "wind OR tidal"}])
def test_beat_queries_filter_new_articles(models, answered_draft, pool, encoder, settings, queries):
    add_beat(models, fit_beat(replace(answered_draft, **queries), pool[0], encoder, settings), "d1")
    assert predict_topics(models, embed_titles(encoder, WIND, SOLAR)) == ["new", "Green power"]


def test_questions_are_not_dominated_by_one_brand(news):
    subject, brands = news.create_subject(), ["Acme"] * 30 + ["Borg", "Cyclo", "Dyna", "Elko"] * 3
    candidates = [
        news.create_articles(subject, title=f"{brand} recalls model x{index}")[0]
        for index, brand in enumerate(brands)
    ]
    probabilities = np.array([0.9 if brand == "Acme" else 0.75 for brand in brands])
    first = select_questions(candidates, probabilities, [], [], 5)
    second = select_questions(candidates, probabilities, [candidates[i] for i in first], [], 5)
    asked = [brands[index] for index in {*first, *second}]
    assert len(asked) == 10 and asked.count("Acme") <= 4 and set(asked) == set(brands)

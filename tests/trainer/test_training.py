import numpy as np
import pytest
from msgspec import structs

from newsprism.encoding.articles import embed_articles
from newsprism.errors import NewsprismError
from newsprism.models import Example
from newsprism.trainer.recipe import Recipe
from newsprism.trainer.training import fit_model
from tests.models.samples import (
    TOPICS,
    create_repository,
    embed_titles,
    get_items,
    get_small_model,
    load_examples,
    predict_topics,
    relabel,
)
from tests.samples import make_article

NATO, FOOTBALL = "NATO allies agree to defend the eastern flank", "Late goal wins the cup final"


@pytest.fixture
def train_repository(encoder, settings, tmp_path):
    def train(examples, **recipe):
        return create_repository(fit_model(examples, encoder, settings, Recipe(**recipe)), tmp_path)

    return train


def test_training_is_deterministic(encoder, settings):
    first, second = (
        get_small_model(encoder),
        fit_model(load_examples(encoder, *TOPICS), encoder, settings),
    )
    assert first.summary.version == second.summary.version
    assert np.array_equal(first.scorers.embedding, second.scorers.embedding)
    assert first.summary.accuracy > 0.9


@pytest.mark.parametrize("size", [1, 2, 40])
def test_single_topic_model_separates_new_from_known(train_repository, encoder, size):
    models = train_repository(load_examples(encoder, "NATO")[:size])
    assert predict_topics(models, embed_titles(encoder, NATO, FOOTBALL)) == ["NATO", "new"]


def test_topic_with_two_examples_is_predicted_beside_large_topics(train_repository, encoder):
    quakes = embed_titles(
        encoder, "Strong earthquake shakes Japan", "Earthquake kills dozens in Peru"
    )
    models = train_repository(
        load_examples(encoder, *TOPICS) + [Example(item, ("Quake",)) for item in quakes]
    )
    assert predict_topics(models, embed_titles(encoder, "Powerful earthquake hits Turkey")) == [
        "Quake"
    ]


def test_unlabelled_examples_are_negatives_for_the_gate(train_repository, encoder):
    hard_negatives = load_examples(encoder, "ClimateAction")
    topic = load_examples(encoder, "ClimateChange")
    baseline_count = predict_topics(train_repository(topic), get_items(hard_negatives[1::2])).count(
        "new"
    )
    assert (
        predict_topics(
            train_repository(topic + relabel(hard_negatives[::2])), get_items(hard_negatives[1::2])
        ).count("new")
        > baseline_count
    )


def test_multi_label_examples_give_several_topics(train_repository, encoder):
    security = relabel(load_examples(encoder, "NATO"), "NATO", "Security")
    security += relabel(load_examples(encoder, "TerroristAttack"), "Terror", "Security")
    model = train_repository(
        security + load_examples(encoder, "CoronavirusInfection")
    ).load_current()
    [topics] = model.predict_labels(embed_titles(encoder, NATO))
    assert {topic.id for topic in topics if topic.score > 0.7} == {"NATO", "Security"}


def test_terms_outside_the_passage_affect_the_label(train_repository, encoder, settings):
    def embed_report(number, desk):
        filler = " ".join(f"The council met again on day {day} to talk." for day in range(30))
        text = f"{filler} Filed from {desk}."
        article = make_article(f"Council report {number}", body=text)
        return embed_articles([article], encoder, settings)[0]

    desks = ("Northgate", "Southbank")
    model = train_repository(
        [Example(embed_report(n, desks[n % 2]), (desks[n % 2],)) for n in range(30)]
    ).load_current()
    held_out = [embed_report(99, desk) for desk in desks]
    assert held_out[0].embedding == held_out[1].embedding
    assert [topics[0].id for topics in model.predict_labels(held_out)] == list(desks)


def test_tfidf_does_not_cover_an_untrained_language(encoder):
    model = get_small_model(encoder)
    english, finnish = (embed_titles(encoder, NATO, language=code) for code in ("en", "fi"))
    assert model.scorers.tfidf.covers_language(english).all()
    assert not model.scorers.tfidf.covers_language(finnish).any()


def test_label_spellings_merge_into_the_most_frequent(train_repository, encoder):
    nato = load_examples(encoder, "NATO")
    variants = relabel(nato[:2], "Nato.") + relabel(nato[2:9], " nato") + nato[9:]
    assert train_repository(variants).load_current().topics == ("NATO",)


def test_training_without_labels_is_rejected(train_repository, encoder):
    with pytest.raises(NewsprismError, match="no example has a label"):
        train_repository(relabel(load_examples(encoder, "NATO")))


@pytest.mark.parametrize("head", ["neighbours", "network"])
def test_head_is_accurate_alone_and_in_the_model(train_repository, encoder, head):
    examples = load_examples(encoder, *TOPICS)
    models = train_repository(examples[::2], head=head)
    model, unseen = models.load_current(), examples[1::2]
    head_columns = model.head.classifier.compute_scores(
        model.projection.transform(get_items(unseen))
    ).argmax(axis=1)
    assert model.summary.head == head
    assert (
        np.mean(
            [
                model.topics[index] in example.labels
                for index, example in zip(head_columns, unseen, strict=True)
            ]
        )
        > 0.85
    )
    assert predict_topics(models, embed_titles(encoder, NATO)) == ["NATO"]


def test_search_records_the_selected_hyperparameters(train_repository, encoder):
    summary = (
        train_repository(load_examples(encoder, *TOPICS)[::3], search_seconds=0.5)
        .load_current()
        .summary
    )
    assert {"embedding_penalty", "tfidf_penalty"} <= summary.tuning.keys()
    assert summary.accuracy > 0.8


def test_binary_gate_separates_new_from_known(train_repository, encoder):
    models = train_repository(load_examples(encoder, *TOPICS), gate="binary")
    assert models.load_current().binary_gate
    assert predict_topics(models, embed_titles(encoder, NATO, FOOTBALL)) == ["NATO", "new"]


def test_bilstm_head_depends_only_on_the_passage(train_repository, encoder):
    model = train_repository(load_examples(encoder, *TOPICS)[::4], head="bilstm").load_current()
    nato, covid = embed_titles(encoder, NATO, "Covid infections rise as the virus spreads")
    swapped = structs.replace(covid.embedding, vector=nato.embedding.vector)
    labels = model.predict_labels([nato, structs.replace(covid, embedding=swapped)])
    assert [topics[0].id for topics in labels] == ["NATO", "CoronavirusInfection"]

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from newsprism.errors import NewsprismError
from newsprism.models import Example, ModelRepository
from newsprism.trainer import jobs
from newsprism.trainer.decisions import teach_examples, undo_decision
from newsprism.trainer.examples import read_topics
from newsprism.trainer.learning import learn_examples, update_model
from newsprism.trainer.starter import get_known_topics, get_topics_path, open_models
from tests.models.samples import embed_titles, load_examples, predict_topics

TOPICS_TOML = """
[Wine]
description = "Vineyards and wine."
examples = ["Frost ruins the grape harvest", "Bordeaux vintage sells at record prices"]

[SpaceFlight]
examples = ["Rocket carries four astronauts to orbit", "Probe lands on Mars"]
"""


@pytest.fixture
def custom_settings(encoder, settings, tmp_path):
    """Return settings for a small topics file, with no trained starter in the cache."""
    (tmp_path / "cache" / "starters").mkdir(parents=True)
    for path in [settings.cache / "encoders", *settings.cache.glob("starters/background-*")]:
        (tmp_path / "cache" / path.relative_to(settings.cache)).symlink_to(path)
    (tmp_path / "topics.toml").write_text(TOPICS_TOML, "utf-8-sig")
    return replace(settings, model=str(tmp_path / "topics.toml"), cache=tmp_path / "cache")


@pytest.mark.parametrize(("name", "topics"), [("europe", 18), ("general", 17)])
def test_each_starter_topic_has_enough_examples(name, topics):
    labels = [row.labels for row in read_topics(get_topics_path(name)) if row.labels]
    assert len(set(labels)) == topics and min(map(labels.count, labels)) >= 25


def test_default_starter_predicts_its_topics(encoder, settings):
    batch = embed_titles(
        encoder, "Kokain im Hamburger Hafen beschlagnahmt", "Late goal wins the cup"
    )
    assert predict_topics(open_models(settings, lambda: encoder), batch) == ["Drugs", "new"]


def test_default_starter_rejects_hard_negatives_and_has_display_names(encoder, settings):
    models = open_models(settings, lambda: encoder)
    batch = embed_titles(
        encoder,
        "Ebola outbreak spreads to a second country",
        "American economy grew strongly last quarter",
        "Regulator approves new cancer drug",
        "Euro zone economy grew strongly last quarter",
    )
    assert predict_topics(models, batch) == ["new", "new", "new", "EUEconomy"]
    assert models.load_current().predict_labels(batch)[3][0].name == "EU economy"
    assert models.recognizes_version("1-2b18e0ff")  # its version at commit a489c30
    assert models.recognizes_version("1-08929284")  # its version at commit 1bb482f
    assert get_known_topics(settings) == models.load_current().summary.known_topics


@pytest.mark.parametrize(
    ("language", "on_topic", "hard_negative"),
    [
        ("zh", "新冠肺炎住院人數連續三週上升", "肺結核住院人數連續三週上升"),
        ("ko", "코로나 입원 환자 3주 연속 증가", "결핵 입원 환자 3주 연속 증가"),
        ("pl", "Więcej zgonów z powodu koronawirusa", "Więcej zgonów z powodu gruźlicy"),
    ],
)
def test_default_starter_rejects_hard_negatives_in_other_languages(
    encoder, settings, language, on_topic, hard_negative
):
    batch = embed_titles(encoder, on_topic, hard_negative, language=language)
    assert predict_topics(open_models(settings, lambda: encoder), batch) == [
        "CoronavirusInfection",
        "new",
    ]


def test_train_and_learn_read_keywords_and_undo_keeps_them(custom_settings, encoder, tmp_path):
    topics_path, settings = (
        tmp_path / "topics.toml",
        replace(custom_settings, model=str(tmp_path / "model")),
    )
    topics_path.write_text(f'{TOPICS_TOML}keywords.en = ["rocket*"]')
    jobs.train([topics_path], settings.model, custom_settings)
    models = ModelRepository(settings.model)
    assert models.load_current().keywords == {"SpaceFlight": {"en": ["rocket*"]}}
    teach_examples(models, embed_titles(encoder, "Champagne exports fall"), "Wine", "decision")
    topics_path.write_text(f'{TOPICS_TOML}keywords.en = ["orbit"]')
    jobs.learn([topics_path], settings)
    undo_decision(models, "decision")
    assert models.load_current().keywords == {"SpaceFlight": {"en": ["orbit"]}}


def test_default_starter_rejects_earthquakes_until_it_learns_them(encoder, settings):
    model = open_models(settings, lambda: encoder).load_current()
    quakes = embed_titles(
        encoder,
        "Erdbeben in Peru: mindestens 17 Tote",
        "Earthquake kills dozens and injures hundreds",
        "Terremoto en Marruecos deja decenas de muertos",
        "Землетрясение унесло жизни сорока человек",
    )
    assert (model.compute_novelty(quakes) > 0.5).all()
    after = update_model(model, [Example(item, ("Earthquakes",)) for item in quakes[1:]])
    assert len(after.negatives.background) < len(model.negatives.background)
    assert after.compute_novelty(quakes[:1]) < 0.5
    assert after.predict_labels(quakes[:1])[0][0].id == "Earthquakes"


def test_concurrent_starts_train_once_and_an_edit_retrains(custom_settings, encoder, tmp_path):
    loads = []

    def load_version(_):
        return (
            open_models(custom_settings, lambda: loads.append(1) or encoder)
            .load_current()
            .summary.version
        )

    with ThreadPoolExecutor(6) as pool:
        [first] = set(pool.map(load_version, range(6)))
    assert len(loads) == 1
    (tmp_path / "topics.toml").write_text(TOPICS_TOML.replace("Mars", "Venus"))
    assert load_version(None) != first


def test_starter_updates_are_written_to_the_state_directory(custom_settings, encoder, tmp_path):
    with_state = replace(custom_settings, state=tmp_path / "state")
    running = open_models(with_state, lambda: encoder)
    first = running.load_current().summary
    learn_examples(open_models(with_state, lambda: encoder), load_examples(encoder, "Drugs"))
    assert "Drugs" in running.load_current().topics and running.path == tmp_path / "state" / "model"
    assert running.load_version(first.version).summary == first
    assert "Drugs" in open_models(with_state, None).load_current().topics
    assert "Drugs" in get_known_topics(with_state) and [*get_known_topics(custom_settings)] == [
        "SpaceFlight",
        "Wine",
    ]
    assert open_models(custom_settings, None).list_versions() == [first]
    with pytest.raises(NewsprismError, match=r"copy of the starter topics.toml .*, not general"):
        open_models(replace(with_state, model="general"), None)


def test_starter_without_a_state_directory_is_read_only(custom_settings, encoder):
    with pytest.raises(NewsprismError, match="pass --state"):
        learn_examples(
            open_models(custom_settings, lambda: encoder), load_examples(encoder, "Drugs")
        )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[Wine\n", "not valid TOML.*line 1"),
        ('[Wine]\nexample = ["Frost"]', "topic 'Wine'.*unknown field `example`"),
        ('[Wine]\nexamples = "Frost"', "topic 'Wine'.*Expected `array`"),
        ('[Wine]\nkeywords.english = ["wine"]', "topic 'Wine'.*expected a language code"),
        ('[Wine]\nkeywords.en = ["*"]', "topic 'Wine'.*must contain a word"),
        ('[Wine]\nkeywords.en = ["w*ne"]', "topic 'Wine'.*only at its start or end"),
        ('[Wine]\noff_topic = true\nkeywords.en = ["wine"]', "cannot have `keywords`"),
        ("", "no example has a label"),
    ],
)
def test_invalid_topics_file_error_names_the_cause(
    custom_settings, encoder, tmp_path, content, message
):
    (tmp_path / "topics.toml").write_text(content)
    with pytest.raises(NewsprismError, match=message):
        open_models(custom_settings, lambda: encoder)

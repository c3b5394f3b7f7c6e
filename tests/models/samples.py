"""Examples and small models for tests, from the starters' model-written texts."""

from functools import cache

from newsprism.classifier.stage import Classifier
from newsprism.core.events import Known
from newsprism.encoding import load_encoder
from newsprism.encoding.articles import embed_articles
from newsprism.gate.stage import Gate
from newsprism.models import Example, ModelRepository
from newsprism.settings import Settings
from newsprism.trainer.examples import embed_examples, read_topics
from newsprism.trainer.starter import get_topics_path, load_section_classifier
from newsprism.trainer.training import fit_model
from tests.samples import TEST_ENCODER, make_article

SETTINGS = Settings(encoder=TEST_ENCODER)
TOPICS = ("CoronavirusInfection", "Migration", "NATO")


@cache
def load_examples(encoder, *topics, starter="europe"):
    rows = [row for row in read_topics(get_topics_path(starter)) if {*row.labels} & {*topics}]
    return embed_examples(rows, encoder, Settings())


def relabel(examples, *labels):
    return [Example(example.item, labels) for example in examples]


def get_items(examples):
    return [example.item for example in examples]


def embed_titles(encoder, *titles, **fields):
    return embed_articles([make_article(title, **fields) for title in titles], encoder, Settings())


@cache
def get_small_model(encoder):
    return fit_model(load_examples(encoder, *TOPICS), encoder, Settings())


def create_repository(model, path):
    models = ModelRepository(path)
    models.add(model)
    return models


def create_gate(models, settings=SETTINGS):
    return Gate(models, settings, load_section_classifier(SETTINGS, lambda: load_encoder(SETTINGS)))


def predict_topics(models, batch, settings=SETTINGS):
    """Run `batch` through the gate and classifier, and return each top topic or "new"."""
    classifier = Classifier(models, settings)
    return [
        classifier.process([result])[0].topics[0].id if isinstance(result, Known) else "new"
        for result in create_gate(models, settings).process(batch)
    ]

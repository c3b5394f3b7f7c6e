"""Articles with synthetic vectors, and stages that run on them without an encoder."""

from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from copy import copy
from types import SimpleNamespace
from uuid import uuid4

import numpy as np
from sqlalchemy import select

from newsprism.archive.rebuild import rebuild
from newsprism.clusterer.stage import Clusterer
from newsprism.clustering.scorer import LABSE_CHANCE, Parameters
from newsprism.core.arrays import normalize_vectors, pack_vector, unpack_vector
from newsprism.core.events import (
    Classified,
    Embedded,
    Embedding,
    EntityEvent,
    Labeled,
    Relabeling,
    StoryEvent,
    TopicCommand,
    TopicEvent,
    TopicLabel,
    Translated,
    Translation,
    Verdict,
)
from newsprism.encoding.base import Profile
from newsprism.errors import BadRecord
from newsprism.settings import Settings
from newsprism.storage import schema
from newsprism.storage.articles import read_labeled
from newsprism.storage.clusters import STORIES, TOPICS
from newsprism.storage.header import claim_encoder
from newsprism.storage.opening import State
from newsprism.tracker.stage import Tracker
from newsprism.usecases.curation.curator import Curator
from tests.samples import make_article

DIMENSIONS = 256
PROFILE = Profile("synthetic", "synthetic", 0, np.zeros(DIMENSIONS, np.float32), LABSE_CHANCE)
RETIRED = ()  # `FakeTeacher` records this in place of a list of examples.
VERDICT = Verdict(1.0, "none")


class ArticleFactory:
    """Creates articles near given directions. By default, each has a unique one-word title."""

    def __init__(self, seed=0):
        self._random = np.random.default_rng(seed)
        self._article_count = 0

    def create_subject(self, near=None, cosine=0.0):
        noise = normalize_vectors(self._random.normal(size=DIMENSIONS))
        if near is None:
            return noise
        orthogonal = normalize_vectors(noise - (noise @ near) * near)
        return cosine * near + (1 - cosine**2) ** 0.5 * orthogonal

    def create_articles(self, subject, count=1, cosine=0.9, **fields):
        return [
            self._create_item(self.create_subject(subject, cosine), fields) for _ in range(count)
        ]

    def create_unrelated(self, count, **fields):
        return [self._create_item(self.create_subject(), fields) for _ in range(count)]

    def _create_item(self, vector, fields):
        self._article_count += 1
        word = "".join(self._random.choice(list("bcdfghjklmnpqrstvwxz"), 5))
        article = make_article(
            **{"id": f"a{self._article_count}", "title": word, "language": "en", **fields}
        )
        return Embedded(article, Embedding(pack_vector(vector), article.title, PROFILE.fingerprint))


class FirstHeadlineNamer:
    """Names a topic by its first headline, so that no encoder is needed."""

    def generate_names(self, topics):
        return [members[0].headline for members in topics]


class FakeTeacher:
    """A nearest-neighbour model, which records the examples of each decision."""

    def __init__(self, decisions=()):
        self.decisions = dict(decisions)
        self.beats = {}  # by decision id

    def get_known_topics(self):
        return {"news": "news"}

    @contextmanager
    def prepare(self, coordinator):
        view = copy(self)
        view.decisions = dict(self.decisions)
        yield view
        self.decisions = view.decisions

    def label_articles(self, items):
        return [self._label_article(item) for item in items]

    def teach(self, items, topic, decision, labelled_by):
        if (topic, RETIRED) in self.decisions.values():
            raise BadRecord(f"the topic {topic} is retired")
        self.decisions[decision] = topic, items
        return topic and TopicLabel(topic, topic, 1.0)

    def get_beat(self, topic):
        beats = (self.beats.get(decision) for decision in reversed(self.decisions))
        is_retired = (topic, RETIRED) in self.decisions.values()
        return next(
            (beat for beat in beats if beat and beat.name == topic and not is_retired), None
        )

    def fit_beat(self, name, description, accepted, rejected, stream):
        return lambda items: np.array([0.9 * is_near(item, accepted) for item in items])

    def add_beat(
        self, name, description, accepted, rejected, stream, must, must_not, decision, _, topic
    ):
        self.teach(accepted, id := topic or name, decision, None)
        fields = {"description": description, "must": must, "must_not": must_not}
        self.beats[decision] = SimpleNamespace(name=id, **fields)
        return TopicLabel(id, name, 1.0), self.fit_beat(
            name, description, accepted, rejected, stream
        )

    def rename(self, topic, name, decision, labelled_by):
        self.decisions[decision] = topic, []

    def retire(self, topic, decision, labelled_by):
        self.decisions[decision] = topic, RETIRED

    def undo(self, decision, labelled_by):
        self.decisions.pop(decision, None)

    def _label_article(self, item):
        beats = {id: self.beats[id] for id in self.decisions if id in self.beats}
        replaced = {id for id, beat in beats.items() if beat is not self.get_beat(beat.name)}
        latest_first = (self.decisions[id] for id in reversed(self.decisions) if id not in replaced)
        topic = next((id for id, examples in latest_first if is_near(item, examples)), None)
        labels = ("known", 0.1, [TopicLabel(topic, topic, 0.9)]) if topic else ("new", 1.0, [])
        return Relabeling(item.article.key, item.article.revision, *labels)


def is_near(item, examples):
    vector = unpack_vector(item.embedding.vector)
    return any(vector @ unpack_vector(example.embedding.vector) > 0.5 for example in examples)


class VectorClusterer(Clusterer):
    """Scores by the mean cosine, with a threshold of 0.26, and by shared headline terms."""

    def load_parameters(self):
        return Parameters(0.5, 0.5, 0.4, {"bias": -5.2, "cosine": 20, "headline_terms": 10})


class VectorTracker(Tracker):
    """Scores by the cosine, with a threshold of 0.5, and by time."""

    def load_parameters(self):
        weights = {"bias": -5, "cosine": 5, "centroid_cosine": 5, "time_distance": -1.3}
        return Parameters(0.5, 0.5, 0.3, weights)


class Stages(ExitStack):
    """A clusterer, a tracker and a curator on a real state. The options are settings.

    The fitted weights expect real text, so the stages score by vectors unless `is_fitted`.
    """

    def __init__(self, is_fitted=False, **options):
        super().__init__()
        self._clusterer_class = Clusterer if is_fitted else VectorClusterer
        self._tracker_class = Tracker if is_fitted else VectorTracker
        self.settings = Settings(**options)
        self.state = self.enter_context(State(self.settings, create=True))
        self.index = self.enter_context(closing(self.state.open_cluster_index(STORIES)))
        with self.state.database.write() as connection:
            claim_encoder(connection, PROFILE)
        self.teacher = FakeTeacher()
        self.curator = Curator(self.state, self.teacher)
        self.restart()

    def restart(self):
        self.clusterer = self.create_clusterer()
        self.tracker = self._tracker_class(self.state, self.index, self.settings)

    def create_clusterer(self, namer=None):
        return self._clusterer_class(
            self.state, namer or FirstHeadlineNamer(), self.curator.apply_command, self.settings
        )

    def discover(self, items):
        """Pass articles of new topics through both stages, and return all public events."""
        outputs = self.clusterer.process(as_new(items))
        self.clusterer.acknowledge_published()
        return filter_by_class(TopicEvent, outputs) + self.store(
            filter_by_class(Classified, outputs)
        )

    def track(self, items):
        """Pass articles of the known topic "news" through the tracker."""
        return self.store(as_known(items))

    def store(self, classified):
        outputs = self.tracker.process(classified)
        self.tracker.acknowledge_published()
        return list(outputs)

    def export_articles(self):
        with self.state.database.read() as connection:
            numbers = connection.scalars(select(schema.articles.c.number)).all()
            return read_labeled(connection, sorted(numbers))

    def count_topic_sizes(self):
        return Counter(article.topics[0].id for article in self.export_articles())

    def get_topic(self, id):
        with self.state.database.read() as connection:
            return TOPICS.resolve(connection, [id])[id]

    def get_story(self, id):
        with self.state.database.read() as connection:
            return STORIES.resolve(connection, [id])[id]


def as_new(items):
    return [Translated(item.article, item.embedding, VERDICT, Translation("off")) for item in items]


def as_known(items):
    topics, verdict = [TopicLabel("news", "news", 1.0)], Verdict(0.1, "none")
    return [Classified(item.article, item.embedding, verdict, "known", topics) for item in items]


def filter_by_class(event_class, events):
    return [event for event in events if isinstance(event, event_class)]


def filter_by_type(events, type):
    return [event for event in events if getattr(event, "type", None) == type]


def rebuild_from_events(events):
    return rebuild(
        *(
            filter_by_class(event_class, events)
            for event_class in (Labeled, TopicEvent, StoryEvent, EntityEvent)
        )
    )


def create_command(action, topic=None, **fields):
    return TopicCommand(id=uuid4().hex, action=action, topic=topic, **fields)

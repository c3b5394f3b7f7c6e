"""A small state with a fake model, for tests of decisions."""

from msgspec.structs import replace
from sqlalchemy import select

from newsprism.core.events import Labeled
from newsprism.storage.queries.articles import export_articles
from newsprism.storage.schema import topics
from newsprism.storage.schema.reading import IS_LISTED
from newsprism.usecases.curation.beats import Beat, define_topic
from tests.clustering.synthetic import (
    as_known,
    create_command,
    filter_by_class,
    rebuild_from_events,
)


class CurationHarness:
    """Three discovered topics and a known one, with every event that has been published."""

    def __init__(self, stages, news):
        self.stages, self.news = stages, news
        self.subjects = [news.create_subject() for _ in range(3)]
        self.events = stages.discover(
            [item for subject in self.subjects for item in news.create_articles(subject, 4)]
        )
        self.ids = list(stages.count_topic_sizes())
        self.events += stages.track(news.create_unrelated(2))

    def apply_action(self, action, topic=None, **fields):
        decision = self.stages.curator.apply_command(create_command(action, topic, **fields))
        self.events += self.stages.discover([])
        return decision

    def define_topic(self, name, *accepted, topic=None):
        beat = Beat(name, "A description", accepted=accepted, topic=topic)
        decision = define_topic(self.stages.curator, None, beat)
        self.events += self.stages.discover([])
        return decision

    def cluster_articles(self, subject, count=1):
        """Send articles on `subject` to the clusterer, bypassing the model."""
        events = self.stages.discover(self.news.create_articles(self.subjects[subject], count))
        self.events += events
        return filter_by_class(Labeled, events)

    def classify_article(self, subject):
        """Return a new article on `subject` as the model's stages would give it to the tracker."""
        (item,) = self.news.create_articles(self.subjects[subject])
        (labels,) = self.stages.curator.updater.label_articles([item])
        return replace(as_known([item])[0], topics=labels.topics)

    def receive_article(self, subject):
        """Route a new article on `subject` by the model, and return its output."""
        item = self.classify_article(subject)
        events = self.stages.store([item]) if item.topics else self.stages.discover([item])
        self.events += events
        return filter_by_class(Labeled, events)[0]

    def export_articles(self):
        """Return the export, after asserting that the published events reproduce it."""
        self.events += self.stages.store([])
        articles = self.stages.export_articles()
        assert rebuild_from_events(self.events) == articles
        return articles

    def list_corrected(self):
        return [view.article.id for view in export_articles(self.stages.state) if view.corrected]

    def list_topics(self):
        """Return the name, muting and retirement of each listed topic, by id."""
        query = select(*topics.c["id", "name", "muted", "retired"]).where(IS_LISTED)
        with self.stages.state.database.read() as connection:
            return {id: tuple(fields) for id, *fields in connection.execute(query)}

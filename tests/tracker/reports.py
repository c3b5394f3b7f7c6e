"""Synthetic reports at given hours, and accessors for the tracker's output."""

from datetime import UTC, datetime

from newsprism.archive.rebuild import rebuild
from newsprism.core.events import Labeled, StoryEvent
from tests.clustering.synthetic import filter_by_class
from tests.samples import NOW

START = NOW - 100 * 86_400


def format_hour(hours):
    return datetime.fromtimestamp(START + hours * 3600, UTC).isoformat()


def get_story_ids(events):
    return [article.story.id for article in filter_by_class(Labeled, events)]


def create_reports(news, subject, hours, **fields):
    return [
        news.create_articles(
            subject, published_at=format_hour(hour), source=f"Paper {hour}", **fields
        )[0]
        for hour in hours
    ]


def replay_story_events(events):
    return rebuild(filter_by_class(Labeled, events), [], filter_by_class(StoryEvent, events))

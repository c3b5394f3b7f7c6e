"""A real state with synthetic vectors, a webhook, and an injected clock."""

import time
from dataclasses import replace
from itertools import count
from uuid import uuid4
from zoneinfo import ZoneInfo

import numpy as np

from newsprism.core.events import TopicCommand, timestamp_to_datetime
from newsprism.notifier.service import Notifier
from newsprism.rendering.alerts.delivery import describe_delivery
from newsprism.settings import Settings
from newsprism.storage.queries.reader import open_reader
from newsprism.usecases.briefings import BriefingOptions, add_briefing
from newsprism.usecases.destinations import get_delivery_status
from newsprism.usecases.maintenance import forget_articles
from newsprism.usecases.watches import add_watch, list_watches
from tests.clustering.synthetic import ArticleFactory

COOLDOWN = 60 * Settings().cooldown_minutes
DAY = 86_400


class NotifierHarness:
    def __init__(self, stages, receiver):
        self.stages, self.state, self.database = stages, stages.state, stages.state.database
        self.receiver, self.now, self.news = receiver, time.time(), ArticleFactory()
        self.settings = replace(stages.settings, webhook_url=f"{receiver.url}/hook?key=SECRET")
        self.translate = None
        self._subjects, self._numbers = {}, count()

    def get_vector(self, name):
        """Return the vector of subject `name`, which a semantic query for `name` also gets."""
        return self._subjects.setdefault(name, self.news.create_subject())

    def embed(self, texts):
        return np.array([self.get_vector(text) for text in texts], np.float32)

    def create_items(self, *titles, about=None, age=0, **fields):
        """Return articles from distinct sources, on subject `about` or else on unrelated ones."""
        items = []
        for title in titles:
            number = next(self._numbers)
            defaults = {
                "title": title,
                "source": f"Outlet {number}",
                "url": f"https://outlet{number}.example/{number}",
                "published_at": timestamp_to_datetime(int(self.now - age)).isoformat(),
                "received_at": self.now + number / 1e6,
            }
            items += self.news.create_articles(self.get_vector(about or title), **defaults | fields)
        return items

    def publish(self, *titles, **options):
        """Store articles in the known topic "news"."""
        return self.stages.track(self.create_items(*titles, **options))

    def discover(self, *titles, **options):
        """Store articles in a discovered topic, and return the last one's topic."""
        self.stages.discover(self.create_items(*titles, **options))
        return self.stages.export_articles()[-1].topics[0].id

    def decide(self, action, topic=None, **options):
        command = TopicCommand(id=uuid4().hex, action=action, topic=topic, **options)
        return self.stages.curator.apply_command(command)

    def add_watch(self, *arguments, **options):
        return add_watch(self.database, *arguments, **options)

    def open_reader(self):
        return open_reader(self.state, self.embed)

    def list_watches(self):
        with self.open_reader() as reader:
            return list_watches(reader)

    def get_status(self):
        with self.open_reader() as reader:
            return get_delivery_status(reader, self.now)

    def describe_delivery(self, owner):
        return describe_delivery(self.get_status(), owner)

    def create_notifier(self):
        return Notifier(self.state, self.settings, self.embed, self.translate, lambda: self.now)

    def run_notifier(self, advance=0):
        """Advance the clock, run a new notifier as after a restart, and return the posts."""
        self.now += advance
        self.create_notifier().run_once()
        return self.receiver.pop_posts()


def get_titles(alerts):
    return [sorted(article["title"] for article in alert["articles"]) for alert in alerts]


def forget_and_restart(harness, *ids):
    assert forget_articles(harness.state, list(ids)) == len(ids)
    harness.stages.restart()


def schedule_in_an_hour(harness, zone="Asia/Tokyo", **options):
    """Add a briefing whose first issue is due in just over an hour."""
    local = timestamp_to_datetime(harness.now + 3660).astimezone(ZoneInfo(zone))
    options = BriefingOptions(times=(f"{local:%H:%M}",), timezone=zone, **options)
    return add_briefing(harness.database, "Morning", options)

"""Functions that add a failing feed and a failing destination to a state."""

import time

from newsprism.intake.positions import Poll, Position
from newsprism.intake.subscriptions import Subscription
from newsprism.storage.feeds import DatabaseFeedStore
from newsprism.storage.schema.watches import destinations

FEED_URL = "http://127.0.0.1:1/feed?key=only-for-tests"


def add_failing_feed(state, failures):
    store, now = DatabaseFeedStore(state.database), time.time()
    store.register([feed := Subscription(FEED_URL, "Daily")])
    store.save([Poll(FEED_URL, Position(), now, now + 60, error="it answered 503")] * failures)
    return feed


def add_failing_destination(state, failures):
    row = {"name": "desk", "service": "mail", "is_default": True, "checked_at": time.time()}
    row |= {"delivered": 0, "failures": failures, "failed_at": time.time(), "retry_seconds": 60}
    with state.database.write() as connection:
        connection.execute(destinations.insert().values(row))

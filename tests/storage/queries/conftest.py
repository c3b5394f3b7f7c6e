"""States for the query layer's tests, on both databases."""

import numpy as np
import pytest
from sqlalchemy import update

from newsprism.encoding.base import Profile
from newsprism.intake import parse_article
from newsprism.settings import Settings
from newsprism.storage.opening import State
from newsprism.storage.schema import topics
from tests.harness.synthetic import fill_state, store_articles

RECEIVED_AT = 1_790_000_000.0  # 2026-09-21
PROFILE = Profile("random", "random", 64, np.zeros(16, np.float32), 0.25)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shared_state(request, tmp_path_factory):
    """Yield an empty state that the tests of one module share."""
    url = request.param != "sqlite" and request.getfixturevalue("postgres").create_database()
    settings = Settings(state=tmp_path_factory.mktemp("state"), database_url=url or None)
    with State(settings, create=True) as state:
        yield state


def store_rows(state, rows, encoder=None):
    """Store input records without labelling them, under the next article numbers."""
    articles = [parse_article({"language": "en", **row}, RECEIVED_AT) for row in rows]
    texts = [article.title for article in articles]
    vectors = encoder.encode(texts) if encoder else np.ones((len(rows), PROFILE.dimensions))
    store_articles(state, articles, vectors, encoder.profile if encoder else PROFILE)
    return articles


@pytest.fixture(scope="session")
def add_articles():
    return store_rows


@pytest.fixture
def state(make_storage_options):
    with State(Settings(**make_storage_options()), create=True) as state:
        yield state


@pytest.fixture(scope="module")
def month_state(shared_state):
    """Return a state with a month of 600 synthetic articles, and one muted topic."""
    fill_state(shared_state, 600, PROFILE)
    with shared_state.database.write() as connection:
        connection.execute(update(topics).where(topics.c.id == "Known1").values(muted=True))
    return shared_state

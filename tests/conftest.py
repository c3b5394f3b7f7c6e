"""Fixtures for all tests: the small encoder, settings that use it, and in-process stages."""

import os
from contextlib import ExitStack
from itertools import count

import pytest
from hypothesis import settings as hypothesis_settings

from newsprism.settings import Settings
from tests.samples import TEST_ENCODER

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated_environment():
    """Remove the developer's `NEWSPRISM_*` variables, and select the small encoder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEWSPRISM_")]:
            patch.delenv(name)
        patch.setenv("NEWSPRISM_ENCODER", TEST_ENCODER)
        yield


@pytest.fixture(scope="session")
def settings():
    return Settings(encoder=TEST_ENCODER)


@pytest.fixture(scope="session")
def encoder(settings):
    from newsprism.encoding import load_encoder

    return load_encoder(settings)


@pytest.fixture(scope="session")
def missing_tool():
    """Return a function that skips the test for a missing program, or fails it in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture
def news():
    from tests.clustering.synthetic import ArticleFactory

    return ArticleFactory()


@pytest.fixture
def open_stages(tmp_path):
    """Return a function that opens a clusterer and a tracker, by default on a new state."""
    from tests.clustering.synthetic import Stages

    counter = count()
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            Stages(**{"state": tmp_path / f"stages-{next(counter)}", **options})
        )


@pytest.fixture
def stages(open_stages):
    return open_stages()


@pytest.fixture
def stages_per_database(open_stages, make_storage_options):
    """Return open stages. The test runs once on SQLite and once on PostgreSQL."""
    return open_stages(**make_storage_options())

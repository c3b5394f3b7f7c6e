import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest

from newsprism.app.console import WiredDependencies
from newsprism.app.wiring import Wiring
from newsprism.console.backend import ConsoleBackend
from newsprism.intake import read_articles
from tests.console.browser import Tab, resize_viewport, start_chromium
from tests.console.consoles import create_client
from tests.console.news_site import news_site
from tests.samples import SAMPLE


@pytest.fixture(scope="package")
def wire_dependencies(settings, encoder):
    """Return a context manager for the console's dependencies, each with a wiring of its own."""

    @contextmanager
    def create(**changes):
        with Wiring(replace(settings, port=0, **changes)) as wiring:
            wiring.encoder = encoder
            yield WiredDependencies(wiring)

    return create


@pytest.fixture(scope="package")
def sample_template(wire_dependencies, tmp_path_factory):
    """Return a state with the bundled sample, which tests only copy."""
    state = tmp_path_factory.mktemp("sample") / "state"
    with wire_dependencies(state=state) as dependencies, dependencies.open_pipeline() as label:
        label(list(read_articles([str(SAMPLE)])))
    return state


def copy_state(state, destination):
    subprocess.run(
        ["cp", "-R", state, destination], check=True
    )  # shutil would fill its sparse files.
    return destination


@pytest.fixture(scope="package")
def read_only_client(wire_dependencies, sample_template):
    """Yield a client of a shared console on the sample, for tests that write nothing."""
    state = copy_state(sample_template, sample_template.with_name("shared"))
    with wire_dependencies(state=state) as dependencies, ConsoleBackend(dependencies) as backend:
        yield create_client(backend)


@pytest.fixture
def sample(sample_template, tmp_path):
    """Copy the sample into this test's state."""
    return copy_state(sample_template, tmp_path / "state")


@pytest.fixture
def open_dependencies(wire_dependencies, tmp_path):
    with ExitStack() as stack:
        yield lambda **changes: stack.enter_context(
            wire_dependencies(state=tmp_path / "state", **changes)
        )


@pytest.fixture
def open_backend(open_dependencies):
    """Yield a factory of backends. With `articles`, it owns the state and stores them."""

    def create(articles=None, **changes):
        backend = stack.enter_context(ConsoleBackend(open_dependencies(**changes)))
        if articles is not None:
            backend.ingestion.acquire_state()
            backend.ingestion.store(articles)
        return backend

    with ExitStack() as stack:
        yield create


@pytest.fixture
def client(sample, open_backend):
    """Return a client of a console on this test's own copy of the sample."""
    return create_client(open_backend())


@pytest.fixture
def site(tmp_path, monkeypatch):
    with news_site(tmp_path / "authority.pem") as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        yield server


@pytest.fixture(scope="package")
def browser(missing_tool):
    with start_chromium() or missing_tool("chromium and chromedriver are needed") as driver:
        yield driver


@pytest.fixture
def tab(browser):
    resize_viewport(browser, 1280, 900)
    browser.get_log("browser")
    yield Tab(browser)
    browser.get("about:blank")

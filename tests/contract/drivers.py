"""One driver for each front end. All return the same plain values for the same operation.

A driver raises `RequestError` where its front end reports an error to the user. Filters are the
keywords of `Monitor`. For an operation that has no method here, use the driver's `run`, `monitor`
or `client`.
"""

import html
import json
import re
from contextlib import ExitStack, contextmanager

import msgspec
from click.testing import CliRunner
from fastapi.testclient import TestClient

from newsprism.app.api import Monitor
from newsprism.app.cli import main
from newsprism.app.console import WiredDependencies
from newsprism.app.wiring import Wiring
from newsprism.console.application import create_app
from newsprism.console.backend import ConsoleBackend
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from tests.samples import TEST_ENCODER


class RequestError(Exception):
    """The front end rejected a request. The message is the one that it showed."""


class CommandLineDriver(ExitStack):
    def __init__(self, encoder, **options):
        super().__init__()
        self.environment = {
            f"NEWSPRISM_{key.upper()}": str(value) for key, value in options.items()
        }

    def run(self, *arguments, **options):
        """Run a command, with `options` as long options, and return its standard output."""
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        result = CliRunner(env=self.environment).invoke(
            main, [*map(str, arguments), *flags], catch_exceptions=False
        )
        if result.exit_code:
            raise RequestError(result.stderr)
        return result.stdout

    def search(self, query, **filters):
        output = self.run("search", query, **filters)
        return [json.loads(line)["key"] for line in output.splitlines()]

    def export(self, **filters):
        return {json.loads(line)["key"] for line in self.run("export", **filters).splitlines()}

    def list_topics(self, **filters):
        return _index_topics(json.loads(self.run("topics", "--json", **filters)))

    def list_stories(self, **filters):
        return _index_stories(json.loads(self.run("stories", "--json", **filters)))

    def count_trends(self, *queries, **filters):
        return _list_counts(json.loads(self.run("trends", *queries, "--json", **filters)))

    def get_keyphrases(self, story_id):
        return json.loads(self.run("stories", "show", story_id, "--json"))["keyphrases"]


class PythonDriver(ExitStack):
    def __init__(self, encoder, **options):
        super().__init__()
        self.monitor = self.enter_context(Monitor(**options))

    def search(self, query, **filters):
        with translate_errors():
            return [view.article.key for view in self.monitor.search(query, **filters).page.items]

    def export(self, **filters):
        with translate_errors():
            return {article.key for article in self.monitor.export(**filters)}

    def list_topics(self, **filters):
        with translate_errors():
            return _index_topics(msgspec.to_builtins(self.monitor.topics(**filters)))

    def list_stories(self, **filters):
        with translate_errors():
            return _index_stories(msgspec.to_builtins(self.monitor.stories(**filters)))

    def count_trends(self, *queries, **filters):
        with translate_errors():
            return _list_counts(msgspec.to_builtins(self.monitor.trends(*queries, **filters)))


class ConsoleDriver(ExitStack):
    def __init__(self, encoder, **options):
        super().__init__()
        wiring = self.enter_context(Wiring(Settings(encoder=TEST_ENCODER, **options)))
        wiring.encoder = encoder
        backend = self.enter_context(ConsoleBackend(WiredDependencies(wiring)))
        self.client = TestClient(create_app(backend), base_url="http://127.0.0.1:8000")

    def request(self, method, path, **options):
        response = self.client.request(method, path, **options)
        if response.is_client_error:
            raise RequestError(html.unescape(response.text))
        return response.raise_for_status()

    def get(self, path, **parameters):
        return self.request("GET", path, params=parameters)


class HttpDriver(ConsoleDriver):
    def search(self, query, **filters):
        entries = self.get("/api/search", q=query, **filters).json()
        return [entry["article"]["key"] for entry in entries]

    def export(self, **filters):
        return {json.loads(line)["key"] for line in self.get("/api/export", **filters).iter_lines()}

    def list_topics(self, **filters):
        return _index_topics(self.get("/api/topics", **filters).json())

    def list_stories(self, **filters):
        return _index_stories(self.get("/api/stories", **filters).json())

    def count_trends(self, *queries, **filters):
        return _list_counts(self.get("/api/trends", q=queries, **filters).json())


class PageDriver(ConsoleDriver):
    def find_all(self, pattern, path, **parameters):
        """Return the matches of `pattern` in a page, whose period defaults to all time."""
        period = {} if "since" in parameters else {"days": 0}
        return re.findall(pattern, self.get(path, **period | parameters).text, re.DOTALL)

    def search(self, query, **filters):
        return self.find_all(r'href="/articles/(\w+)', "/search", q=query, **filters)

    def export(self, **filters):
        return set(self.search("", **filters))

    def list_topics(self, **filters):
        pattern = r'<li class="(?:known|new)">\s*<a href="[^"]*id=(\w+)".*?<b>(\d+)</b>'
        return {id: int(count) for id, count in self.find_all(pattern, "/topics", **filters)}

    def list_stories(self, **filters):
        pattern = r'href="/stories/(\w+)[?"].*?>(\d+) sources?<.*?<span>(\d+) articles?</span>'
        rows = self.find_all(pattern, "/stories", **filters)
        return {id: (int(sources), int(articles)) for id, sources, articles in rows}

    def count_trends(self, *queries, **filters):
        pattern = r'<th class="key">.*?<td>(\d+)</td>'
        return list(map(int, self.find_all(pattern, "/trends", q=queries, **filters)))

    def get_keyphrases(self, story_id):
        return self.find_all(r'href="/search\?q=[^"]*" dir="\w+">([^<]*)<', f"/stories/{story_id}")


DRIVERS = {
    "cli": CommandLineDriver,
    "python": PythonDriver,
    "http": HttpDriver,
    "pages": PageDriver,
}


@contextmanager
def translate_errors():
    try:
        yield
    except NewsprismError as error:
        raise RequestError(str(error)) from error


def _index_topics(topics):
    """Return the article count by topic id."""
    return {topic["id"]: topic["articles"] for topic in topics}


def _index_stories(stories):
    """Return the independent source count and the article count by story id."""
    return {story["id"]: (len(story["sources"]), story["articles"]) for story in stories}


def _list_counts(trends):
    return [series["articles"] for series in trends["series"]]

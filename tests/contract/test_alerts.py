"""Watches, briefings and digests behave the same through the command line, HTTP and the pages."""

import pytest

from newsprism.storage.queries.reader import open_reader
from newsprism.usecases.briefings import list_briefings
from newsprism.usecases.watches import list_watches
from tests.clustering.synthetic import ArticleFactory
from tests.contract.drivers import CommandLineDriver, HttpDriver, RequestError

pytestmark = pytest.mark.parametrize("open_front_end", ["cli", "http", "pages"], indirect=True)

# The name of each HTTP field on the command line and in the pages.
OPTIONS = {"destination": "to", "watches": "watch", "times": "at", "days": "on", "stories": "limit"}
FORM_FIELDS = {"watches": "watch", "times": "time", "days": "day", "stories": "limit"}


class AlertClient:
    """Apply changes through one front end. `resource` is "watches" or "briefings"."""

    def __init__(self, driver):
        self.driver = driver

    def add(self, resource, argument, **fields):
        if isinstance(self.driver, CommandLineDriver):
            return self._run(resource, "add", argument, **fields)
        fields["query" if resource == "watches" else "name"] = argument
        self._send("POST", f"/{resource}", fields)

    def change(self, resource, id, **fields):
        if isinstance(self.driver, CommandLineDriver):
            return self._run(resource, "change", id, **fields)
        self._send("PATCH", f"/{resource}/{id}", fields)

    def remove(self, resource, id):
        if isinstance(self.driver, CommandLineDriver):
            return self._run(resource, "remove", id)
        suffix = "" if isinstance(self.driver, HttpDriver) else "/remove"
        self._send("DELETE", f"/{resource}/{id}{suffix}", None)

    def get_digest(self, **parameters):
        if isinstance(self.driver, CommandLineDriver):
            return self.driver.run("digest", **parameters)
        path = "/api/digest" if isinstance(self.driver, HttpDriver) else "/digest"
        return self.driver.get(path, **parameters).text

    def _run(self, *arguments, **fields):
        options = {
            OPTIONS.get(name, name): ",".join(value) if isinstance(value, list) else value
            for name, value in fields.items()
        }
        self.driver.run(*arguments, **options)

    def _send(self, method, path, fields):
        if isinstance(self.driver, HttpDriver):
            self.driver.request(method, f"/api{path}", json=fields)
        else:
            form = {FORM_FIELDS.get(name, name): value for name, value in (fields or {}).items()}
            self.driver.request("POST", path, data=form)


@pytest.fixture
def client(open_front_end, stages):
    return AlertClient(open_front_end(state=stages.settings.state))


@pytest.fixture
def read(stages):
    def call_with_reader(function):
        with open_reader(stages.state) as reader:
            return function(reader)

    return call_with_reader


def test_watch_lifecycle(client, read):
    client.add("watches", "Tesla  recall")
    client.add("watches", "tesla recall")
    with pytest.raises(RequestError, match="already exists with a different destination"):
        client.add("watches", "Tesla recall", destination="none")
    with pytest.raises(RequestError, match=r"(?i)destination must be one of: none"):
        client.add("watches", "Ford", destination="desk")
    (watch,) = read(list_watches)
    with pytest.raises(RequestError, match=r"(?i)strictness must be from 0\.1 to 3, not 9"):
        client.change("watches", watch.id, strictness=9)
    client.change("watches", watch.id, name="Rival", destination="none")
    (changed,) = read(list_watches)
    assert (changed.query, changed.name, changed.destination) == ("Tesla recall", "Rival", "none")
    client.remove("watches", "rival")
    with pytest.raises(RequestError, match="watch has the id or name rival"):
        client.remove("watches", "rival")


def test_briefing_lifecycle(client, read):
    client.add("watches", "Tesla")
    schedule = {"times": ["6:45"], "days": ["mon-fri"], "timezone": "Europe/Oslo"}
    with pytest.raises(RequestError, match="limit must be from 1 to 100, not 101"):
        client.add("briefings", "Morning", stories=101, **schedule)
    client.add("briefings", "Morning", watches=["Tesla"], **schedule)
    with pytest.raises(RequestError, match="Morning already exists"):
        client.add("briefings", "morning", **schedule)
    with pytest.raises(RequestError, match="Tesla is a subject of briefing Morning"):
        client.remove("watches", "Tesla")
    client.change("briefings", "Morning", times=["9:00"], days=["sat"])
    (briefing,), (watch,) = read(list_briefings), read(list_watches)
    assert (briefing.subjects.watches, briefing.stories) == ((watch.id,), 10)
    assert (briefing.schedule.times, briefing.schedule.days) == (("09:00",), ("sat",))
    assert briefing.schedule.timezone == "Europe/Oslo"
    client.remove("briefings", briefing.id)
    assert read(list_briefings) == []


def test_digest_period_is_since_plus_hours_in_the_time_zone(open_front_end, stages):
    news = ArticleFactory()
    for title, hour in [("Early bulletin", 14), ("Midnight bulletin", 15), ("Late bulletin", 17)]:
        stages.track(news.create_unrelated(1, title=title, published_at=f"2027-01-01T{hour}:30Z"))
    client = AlertClient(open_front_end(state=stages.settings.state, timezone="Asia/Tokyo"))
    digest = client.get_digest(since="2027-01-02", hours=2)
    assert "Midnight bulletin" in digest
    assert "Early bulletin" not in digest and "Late bulletin" not in digest


def test_digest_leads_with_the_report_in_the_name_language(open_front_end, stages):
    news = ArticleFactory()
    subject = news.create_subject()
    for title, language in [("Danube floods Vienna", "en"), ("Crue du Danube à Vienne", "fr")]:
        stages.track(news.create_articles(subject, cosine=0.99, title=title, language=language))
    client = AlertClient(open_front_end(state=stages.settings.state, name_language="fr"))
    digest = client.get_digest()
    assert "Crue du Danube" in digest and "Danube floods" not in digest  # It repeats the first.

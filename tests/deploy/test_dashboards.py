"""A real Prometheus and a real PostgreSQL answer every panel's query, about the real stages."""

import json
import math
import re
import time
from collections import Counter
from dataclasses import replace

import httpx
import pytest
import yaml

from deploy.grafana.__main__ import render_dashboards
from newsprism.storage.opening import State
from newsprism.storage.schema.watches import watches
from scripts.kafka import find_free_port
from tests.app.runners.monitoring.failure_fixtures import add_failing_destination, add_failing_feed
from tests.deploy.variants import ROOT
from tests.harness.fleet import Fleet
from tests.harness.plain_client import PlainClient, wait_until
from tests.samples import SAMPLE

GRAFANA_VARIABLES = {"$__range": "1h", "$__rate_interval": "10m", "$__interval": "10m"}
NATO_PREDICATES = [
    "calls an emergency summit of the alliance",
    "allies agree to raise defence spending",
    "names its next secretary general",
    "begins military exercises in Norway",
    "invites a new member to join the alliance",
    "reinforces its eastern flank with troops",
    "ambassadors discuss Article 5",
    "defence ministers approve new regional plans",
]
PANELS = {
    f"{path.stem}: {panel['title']} ({panel['type']})": panel
    for path in render_dashboards()
    for panel in json.loads(path.read_text())["panels"]
    if panel["type"] != "row"
}
SQL_PANELS = [name for name, panel in PANELS.items() if "rawSql" in panel["targets"][0]]
# This metric needs a Qdrant server, and tests/app/runners/monitoring covers it.
PROMETHEUS_PANELS = sorted(PANELS.keys() - {*SQL_PANELS, "operator: Vector index lag (timeseries)"})


class Prometheus:
    """The deployed configuration and rules, with static targets and shorter intervals."""

    query_time = None  # The evaluation time of queries; by default the current time.

    def __init__(self, start_server, directory, ports):
        deployed = ROOT / "deploy/prometheus"
        config = yaml.safe_load((deployed / "prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "250ms", "evaluation_interval": "250ms"}
        config["rule_files"] = [str(deployed / name) for name in config["rule_files"]]
        (job,) = config["scrape_configs"]
        del job["dns_sd_configs"]
        job["static_configs"] = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        (directory / "prometheus.yml").write_text(yaml.safe_dump(config))
        self._address = f"127.0.0.1:{find_free_port()}"
        flags = {
            "config.file": directory / "prometheus.yml",
            "storage.tsdb.path": directory / "samples",
            "web.listen-address": self._address,
        }
        assert_running = start_server("prometheus", **flags)
        wait_until(
            lambda: (
                assert_running() and self._is_ready() and self.query_sum("sum(up)") == len(ports)
            )
        )

    def query_series(self, query, over_time=False):
        """Return (labels, value) for each series whose latest value is finite."""
        for variable, value in GRAFANA_VARIABLES.items():
            query = query.replace(variable, value)
        now = self.query_time or time.time()
        parameters = {"query": query, "time": now, "start": now - 60, "end": now, "step": 30}
        response = self._get(
            "/api/v1/query_range" if over_time else "/api/v1/query", params=parameters
        )
        assert response.is_success, response.text
        samples = [
            (series["metric"], float((series["values"][-1] if over_time else series["value"])[1]))
            for series in response.json()["data"]["result"]
        ]
        return [(labels, value) for labels, value in samples if math.isfinite(value)]

    def query_sum(self, query):
        return sum(value for _, value in self.query_series(query))

    def pin_to_complete_scrape(self):
        """Evaluate later queries at the latest scrape, if that has the state's metrics."""
        self.query_time = self.query_sum("max(timestamp(newsprism_delivery_failures))")
        return self.query_time

    def _is_ready(self):
        try:
            return self._get("/-/ready").is_success
        except httpx.ConnectError:
            return False

    def _get(self, path, **options):
        return httpx.get(f"http://{self._address}{path}", trust_env=False, **options)


def build_articles():
    """Return the sample, between a topic's baseline day and its burst."""
    sample = [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()]
    quiet = {"title": "NATO allies meet in Brussels", "published_at": "2026-12-28T12:00:00Z"}
    burst = [
        {"title": f"NATO {predicate}", "published_at": f"2027-01-02T18:0{minute}:00Z"}
        for minute, predicate in enumerate(NATO_PREDICATES)
    ]
    return [quiet, *sample, *burst]


def add_feed_destination_and_watch(settings):
    with State(settings) as state:
        add_failing_feed(state, failures=3)
        add_failing_destination(state, failures=1)
        watch = {"id": "w", "query": "NATO", "strictness": 1, "emerging": False, "position": 0}
        with state.database.write() as connection:
            connection.execute(watches.insert().values(**watch, matches=7))


def run_sql_panel(grafana, name):
    """Run a panel's query with Grafana's role, and its time macro expanded as Grafana does."""
    sql = PANELS[name]["targets"][0]["rawSql"]
    sql = re.sub(r"\$__unixEpochFilter\(([\w.]+)\)", r"\1 >= 0 AND \1 <= 4000000000", sql)
    return grafana.execute(sql).fetchall()


@pytest.fixture(scope="module")
def monitored(broker, settings, database_url, start_server, tmp_path_factory):
    """Prometheus and the labelled articles, after ingesting the articles and a bad record."""
    directory = tmp_path_factory.mktemp("watched")
    settings = replace(
        settings,
        kafka=broker.address,
        topic_prefix="watched.",
        partitions=1,
        state=directory / "state",
        database_url=database_url,
    )
    with Fleet(settings, directory) as fleet, PlainClient(settings) as client:
        fleet.start("all")
        fleet.wait_until_ready()
        add_feed_destination_and_watch(settings)
        prometheus = Prometheus(
            start_server, directory, [replica.port for replica in fleet.replicas]
        )
        client.send([b"not an article", *build_articles()])
        output_count = 'min_over_time(newsprism_articles_out_total{stage="tracker"}[2s])'
        fleet.wait_until(lambda: prometheus.query_sum(output_count) == len(build_articles()))
        # A scrape that times out marks every gauge stale, so queries use a successful one.
        fleet.wait_until(prometheus.pin_to_complete_scrape)
        yield prometheus, client.json("articles.labeled")


def test_dashboard_json_is_up_to_date():
    stale = [path.name for path, text in render_dashboards().items() if path.read_text() != text]
    assert not stale, "run `make dashboards`"


@pytest.mark.parametrize("name", SQL_PANELS)
def test_sql_panels_return_rows_for_grafana_role(monitored, grafana, name):
    assert run_sql_panel(grafana, name)


def test_analyst_tables_are_read_from_database(monitored, grafana):
    _, articles = monitored
    sections = Counter(article["section"]["name"] for article in articles if article["section"])

    assert not re.search("newsprism_(emerging_story|new_topic|topic_burst)", json.dumps(PANELS))
    assert dict(run_sql_panel(grafana, "analyst: Sections (table)")) == sections
    assert run_sql_panel(grafana, "analyst: Watches (table)") == [("NATO", 7, None, None)]
    assert run_sql_panel(grafana, "analyst: Bursts (table)")[0][0] == "NATO"
    assert all(row[1] >= 3 for row in run_sql_panel(grafana, "analyst: Emerging stories (table)"))


@pytest.mark.parametrize("name", PROMETHEUS_PANELS)
def test_prometheus_panels_return_their_labels(monitored, name):
    prometheus, _ = monitored
    panel = PANELS[name]
    tables = [step["options"].get("renameByName", {}) for step in panel.get("transformations", [])]
    for target in panel["targets"]:
        label_names = {*re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))}.union(*tables)
        series = prometheus.query_series(target["expr"], over_time=target["range"])
        assert any(label_names - {"Value"} <= labels.keys() for labels, _ in series)
        assert any(value for _, value in series) or re.search("lag|retries", target["expr"])


def test_panel_values_match_pipeline_output(monitored):
    prometheus, articles = monitored

    def query_panel(name, label=None):
        series = prometheus.query_series(PANELS[name]["targets"][0]["expr"])
        return {labels.get(label): value for labels, value in series}

    topics = Counter(
        a["topics"][0]["name"] if a["status"] == "known" else "(new)" for a in articles
    )
    languages = Counter(article["language"] or "und" for article in articles)
    tolerance = {"rel": 0.1, "abs": 1}  # Prometheus extrapolates to the edges of a window
    assert query_panel("operator: Stages ready (stat)") == {None: 6}
    assert query_panel("operator: Dead letters (stat)") == {None: 1}
    assert query_panel("operator: Alerts (table)", "alertname") == {"DeadLetters": 1}
    assert query_panel("analyst: Articles (stat)") == pytest.approx(
        {None: len(articles)}, **tolerance
    )
    assert query_panel("analyst: Topics over time (timeseries)", "topic") == pytest.approx(
        topics, **tolerance
    )
    assert query_panel("analyst: Languages over time (timeseries)", "language") == pytest.approx(
        languages, **tolerance
    )

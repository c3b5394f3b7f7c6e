"""An article's whole text and its watches, on pages, over HTTP and on the command line."""

import csv
import io
import json
import re
from datetime import datetime

import pytest
from click.testing import CliRunner
from openpyxl import load_workbook

from newsprism.app.cli import main
from newsprism.console.backend import ConsoleBackend
from newsprism.core.access import Actor, act_as
from newsprism.usecases.projects import add_project
from newsprism.usecases.watches import add_watch
from tests.console.consoles import create_client, extract_links, extract_text
from tests.storage.queries.conftest import store_rows

# A model wrote these texts.
BODY = (
    "The market was calm. " * 40 + "It rained.\nAt last Tesla said that 1 < 2.\nVaccination rose."
)
ROWS = [
    {"id": "1", "title": "Markets close", "body": BODY, "published_at": "2026-07-01T09:30Z"},
    {"id": "2", "title": "股市收盘", "body": "特斯拉今天宣布降价。", "language": "zh"},
    {"id": "3", "title": "Ford hires"},
]


@pytest.fixture(scope="module")
def client(wire_dependencies, tmp_path_factory):
    options = {"state": tmp_path_factory.mktemp("texts"), "timezone": "Europe/Paris"}
    with wire_dependencies(**options) as dependencies, ConsoleBackend(dependencies) as backend:
        store_rows(dependencies.open_state(create=True), ROWS)
        add_watch(backend.database, "Tesla OR 特斯拉", name="Tesla")
        add_watch(backend.database, "markets")
        with act_as(Actor(project=add_project(backend.database, "Rival").id)):
            add_watch(backend.database, "Ford")
        client = create_client(backend)
        client.state = str(options["state"])
        yield client


def list_marks(page):
    return re.findall(r"<mark>(.*?)</mark>", page.text)


@pytest.mark.parametrize(("query", "mark"), [("vaccin*", "Vaccination"), ("特斯拉", "特斯拉")])
def test_the_article_page_marks_the_matches_of_the_search(client, query, mark):
    results = client.get("/search", params={"q": query})
    page = client.get(extract_links(results, r'href="(/articles/[^"]*)"')[0])
    assert list_marks(results) == list_marks(page) == [mark]


def test_the_article_page_has_the_whole_text_and_marks_its_watches(client):
    (entry,) = client.get("/api/search?q=calm").json()
    page = client.get(f"/articles/{entry['article']['key']}")
    assert " ".join(BODY.split()) in extract_text(page)
    assert list_marks(page) == ["Markets", "Tesla"]
    assert len(extract_links(page, r'href="(/watches\?id=[^"]*)"')) == 2


def test_http_gives_the_text_on_request_and_the_watches_of_the_project(client):
    entries = client.get("/api/articles?order=arrival&body=true").json()
    assert [entry["body"] for entry in entries] == [row.get("body", "") for row in ROWS]
    assert [entry["watches"] for entry in entries] == [["markets", "Tesla"], ["Tesla"], []]
    assert client.get(f"/api/articles/{entries[0]['article']['key']}").json()["body"] == BODY
    assert "body" not in json.loads(next(client.get("/api/export").iter_lines()))
    sheet = client.get("/api/export?format=csv&body=true").content.decode("utf-8-sig")
    rows = [(row["watches"], row["body"]) for row in csv.DictReader(io.StringIO(sheet))]
    assert rows == [("markets; Tesla", BODY), ("Tesla", ROWS[1]["body"]), ("", "")]


def test_the_export_command_equals_the_download(client):
    result = CliRunner().invoke(main, ["export", "--body", "--state", client.state])
    assert result.stdout == client.get("/api/export?body=true").text
    assert json.loads(result.stdout.splitlines()[0])["body"] == BODY


def test_workbook_times_are_local_and_show_their_zone(client):
    workbook = load_workbook(io.BytesIO(client.get("/api/export?format=xlsx&q=calm").content))
    for cell in (workbook["Articles"]["B2"], workbook["Stories"]["F2"]):
        assert cell.value == datetime.fromisoformat("2026-07-01T11:30")
        assert cell.number_format.endswith('"CEST"')


@pytest.mark.parametrize("command", [["digest"], ["export"], ["trends", "Tesla"]])
def test_an_output_suffix_of_another_format_is_rejected(client, tmp_path, command):
    out = tmp_path / "report.pdf"
    result = CliRunner().invoke(main, [*command, "--state", client.state, "--out", str(out)])
    assert result.exit_code == 2 and "cannot be a .pdf file" in result.stderr
    assert not out.exists()

"""`search`, `trends` and `export`, on the command line and in Python."""

import csv
import io
import json

import openpyxl
import pytest
from click.testing import CliRunner

from newsprism.app.api import Monitor
from newsprism.app.cli import main
from newsprism.settings import Settings
from newsprism.storage.opening import State

ROWS = [
    {"id": "1", "title": "Cars recalled", "body": "It was cold. Tesla said so.", "source": "Wire"},
    {"id": "2", "title": "Akcje Tesli spadły", "language": "pl", "source": "Gazeta", "=desk": "=1"},
    {"id": "3", "title": "Ford streicht Stellen", "language": "de", "url": "javascript:alert(1)"},
]


@pytest.fixture(scope="module")
def state_directory(tmp_path_factory, add_articles):
    state_directory = tmp_path_factory.mktemp("state")
    rows = [
        {"published_at": f"2026-03-0{day}", "url": f"https://news.example/{day}", **row}
        for day, row in enumerate(ROWS, 1)
    ]
    with State(Settings(state=state_directory), create=True) as state:
        add_articles(state, [row | {"story": "recall"} for row in rows[:2]] + rows[2:])
    return state_directory


@pytest.fixture
def run_command(state_directory):
    return lambda *arguments: CliRunner().invoke(
        main, [*map(str, arguments), "--state", str(state_directory)]
    )


def parse_records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_search_prints_matching_sentences_and_an_explanation(run_command):
    result = run_command("search", "Tesla")
    sentences = [(record["id"], record["sentence"]) for record in parse_records(result)]
    assert sentences == [("2", "Akcje Tesli spadły"), ("1", "Tesla said so.")]
    assert "also spelt Tesli" in result.stderr and "2 articles match" in result.stderr


def test_invalid_query_is_reported_before_the_output_file_is_created(run_command, tmp_path):
    result = run_command("export", "--query", "Tesla AND (Ford", "--out", tmp_path / "out.csv")
    assert result.exit_code == 1 and "character 11 (“(Ford”)" in result.stderr
    assert not list(tmp_path.iterdir())


def test_repeated_filters_are_all_applied(run_command):
    assert [
        record["id"]
        for record in parse_records(run_command("export", "--language", "PL", "--language", "de"))
    ] == ["2", "3"]
    assert [
        record["id"]
        for record in parse_records(run_command("export", "--query", "Tesla", "--query", "cold"))
    ] == ["1"]


def test_dates_are_in_the_users_time_zone(run_command):
    result = run_command("export", "--since", "2026-03-02T20:00", "--timezone", "America/New_York")
    assert (result.exit_code, parse_records(result)) == (0, [])
    assert [
        record["id"]
        for record in parse_records(run_command("export", "--since", "2026-03-02T20:00"))
    ] == ["3"]


def test_csv_has_an_excerpt_and_meta_columns(run_command):
    rows = list(
        csv.DictReader(
            io.StringIO(run_command("export", "--format", "csv").stdout.lstrip("\ufeff"))
        )
    )
    assert rows[0]["excerpt"] == "It was cold. Tesla said so."
    assert [(row["'=desk"], row["meta.story"]) for row in rows] == [
        ("", "recall"),
        ("'=1", "recall"),
        ("", ""),
    ]


def test_a_workbook_has_links_to_web_pages_and_summary_sheets(run_command, tmp_path):
    run_command("export", "--out", tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    columns = {cells[0].value: cells[1:] for cells in book["Articles"].columns}
    links = [cell.hyperlink and cell.hyperlink.target for cell in columns["url"]]
    assert links == ["https://news.example/1", "https://news.example/2", None]
    assert (columns["=desk"][1].value, columns["=desk"][1].data_type) == ("=1", "s")
    stories, topics = (
        [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
        for rows in (list(book[name].values) for name in ("Stories", "Topics"))
    )
    assert [(record["story"], record["articles"], record["sources"]) for record in stories] == [
        ("Cars recalled", 2, 2),
        ("Ford streicht Stellen", 1, 1),
    ]
    assert [(record["topic"], record["stories"], record["articles"]) for record in topics] == [
        ("News", 2, 3)
    ]


def test_trends_are_written_as_tables_json_csv_and_xlsx(run_command, tmp_path):
    assert run_command("trends", "Tesla", "Ford").stdout.splitlines()[1].split() == [
        "Tesla",
        "2",
        "2",
        "67%",
    ]
    series = json.loads(run_command("trends", "Tesla", "Ford", "--days", 1, "--json").stdout)[
        "series"
    ]
    assert [(series_item["articles"], series_item["change"]) for series_item in series] == [
        (0, -1),
        (1, None),
    ]
    lines = run_command("trends", "Tesla", "--by", "week", "--format", "csv").stdout.splitlines()
    assert lines[1:] == [
        '"2026-02-23","Tesla",1,1,1.0,True,0,0,0',
        '"2026-03-02","Tesla",1,1,1.0,True,0,0,0',
    ]
    run_command("trends", "Tesla", "--out", tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert [row[2] for row in book["By day"].values] == ["articles", 1, 1, 0]


def test_python_searches_and_compares_with_the_same_filters(state_directory):
    with Monitor(state=state_directory) as monitor:
        page = monitor.search("Tesla", limit=1, until="2026-03-03").page
        assert (page.total, [view.article.id for view in page.items]) == (2, ["2"])
        compared = monitor.trends("Tesla", "Ford", language=["en", "de"])
        assert [series.share for series in compared.series] == [0.5, 0.5]
        assert [article.id for article in monitor.export(source="wire")] == ["1"]
        with pytest.raises(TypeError, match="topics"):
            monitor.search("Tesla", topics="news")


def test_a_monitor_without_articles_finds_nothing():
    with Monitor() as monitor:
        assert monitor.search("rail strike in France").page.total == 0
        assert monitor.trends("Tesla").series[0].articles == 0
        assert monitor.topics() == monitor.stories() == list(monitor.export()) == []

import csv
import io
import json
import sys
from datetime import UTC, datetime

import openpyxl
import pytest
from rich.cells import cell_len

from newsprism.core.events import Labeled, StoryLabel, TopicLabel
from newsprism.rendering import sheets
from newsprism.rendering.articles import write_articles
from newsprism.rendering.terminal import print_table

FORMULAS = ["=1+1", "+SUM(A1)", "-2 degrees", "@home", '\t=HYPERLINK("x")', "#N/A"]


def create_labeled(title, **fields):
    defaults = dict.fromkeys(["url", "source", "duplicate_of", "translation"]) | {
        "id": "007",
        "language": "en",
        "published_at": datetime(2027, 1, 2, 9, 30, tzinfo=UTC),
        "status": "known",
        "novelty": 0.1,
        "topics": [TopicLabel("eco", "economy, business", 0.9), TopicLabel("t", "Trade", 0.4)],
        "story": StoryLabel("s1", title, 3),
        "model": "v1",
        "key": "k",
        "revision": "r",
        "meta": {},
    }
    return Labeled(title=title, **defaults | fields)


def render_articles(articles, format):
    out = io.BytesIO()
    write_articles(articles, format, out)
    return out.getvalue()


def test_json_lines_contain_the_public_fields():
    record = json.loads(render_articles([create_labeled("=Début", meta={"desk": [1]})], "jsonl"))
    assert (record["title"], record["meta"]) == ("=Début", {"desk": [1]})
    assert record["published_at"] == "2027-01-02T09:30:00Z"


@pytest.mark.parametrize("format", ["jsonl", "csv", "table"])
def test_each_article_is_flushed_before_the_next_is_read(format):
    file = io.BytesIO()

    def generate_articles():
        yield create_labeled("First")
        assert b"First" in file.getvalue()
        yield create_labeled("Second")

    out = io.BufferedWriter(file)
    write_articles(generate_articles(), format, out)
    assert b"Second" in file.getvalue()


def test_csv_escapes_formulas_in_every_column():
    text = render_articles(
        [create_labeled(title, source=title) for title in [*FORMULAS[:5], 'a;"b"']], "csv"
    )
    rows = list(csv.DictReader(io.StringIO(text.decode("utf-8-sig"))))
    expected = ["'" + title for title in FORMULAS[:5]] + ['a;"b"']
    for column in ("title", "source", "story"):
        assert [row[column] for row in rows] == expected
    assert rows[0]["topics"] == "economy, business; Trade"


def test_excel_keeps_formulas_and_ids_as_text_and_dates_as_dates():
    articles = [
        create_labeled(title, meta={"long": "x" * 40_000}) for title in [*FORMULAS, "a\x00b"]
    ]
    header, *rows = openpyxl.load_workbook(io.BytesIO(render_articles(articles, "xlsx"))).active
    columns = {name.value: cells for name, *cells in zip(header, *rows, strict=True)}
    assert [cell.value for cell in columns["title"]] == [*FORMULAS, "ab"]
    assert {cell.data_type for cell in columns["title"]} == {"s"}
    assert columns["id"][0].value == "007"
    assert columns["published_at"][0].value.isoformat() == "2027-01-02T09:30:00"


def test_excel_continues_in_a_new_sheet_at_the_row_limit(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_SHEET_ROWS", 3)
    book = openpyxl.load_workbook(io.BytesIO(render_articles([create_labeled("a")] * 5, "xlsx")))
    assert [sheet.max_row for sheet in book.worksheets[:3]] == [3, 3, 2]


def test_the_table_fits_and_aligns_wide_characters(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    wide = create_labeled("日本央行宣布加息" * 9, topics=[TopicLabel("x", "日本央行" * 9, 1)])
    lines = render_articles([wide, create_labeled("Short")], "table").decode().splitlines()
    assert [cell_len(line) <= 60 for line in lines] == [True] * 3
    assert len({cell_len(line[: line.index("  en  ")]) for line in lines[1:]}) == 1


def test_the_table_keeps_markup_and_strips_control_characters():
    table = render_articles(
        [create_labeled("[red]a[/red]\x1b[2J\x9b\u202e\r\nb")], "table"
    ).decode()
    assert table.splitlines()[1].endswith("[red]a[/red] b")


def test_print_table_truncates_text_but_not_ids_and_only_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    rows = [("f" * 32, "long name " * 20, None, 0.5)]
    print_table(["id", "name", "n", "score"], rows)
    assert "long name " * 20 in capsys.readouterr().out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(["id", "name", "n", "score"], rows)
    assert capsys.readouterr().out.splitlines() == [
        "ID                                NAME              N  SCORE",
        "f" * 32 + "  long name long …     0.50",
    ]

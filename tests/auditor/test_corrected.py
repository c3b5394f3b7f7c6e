import csv
import gzip
import io
import json
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

from newsprism.auditor import Findings, write_corrected
from newsprism.auditor.dataset import Dataset
from newsprism.auditor.findings import LabelIssue
from newsprism.core.events import Article
from newsprism.errors import NewsprismError
from newsprism.intake import read_articles
from newsprism.settings import Settings


def read_valid_articles(path, settings):
    return [item for item in read_articles([path], settings) if isinstance(item, Article)]


def correct_file(directory, name, content, copy=None, **options):
    """Return a corrected copy in which the first article takes the labels of the last."""
    source, copy, settings = (
        directory / name,
        directory / (copy or f"new-{name}"),
        Settings(**options),
    )
    source.write_bytes(content)
    dataset = Dataset.from_articles(read_valid_articles(source, settings), settings)
    issues = [LabelIssue(0, dataset.indicators[-1], 1.0, "")]
    findings = Findings([str(source)], "predictions", dataset, issues, np.zeros(0), [])
    write_corrected(findings, source, copy, settings)
    assert source.read_bytes() == content
    reread = Dataset.from_articles(read_valid_articles(copy, settings), settings)
    assert [set(labels) for labels in reread.labels] == [
        *map(set, [dataset.labels[-1], *dataset.labels[1:]])
    ]
    return copy.read_bytes()


def test_json_lines_copy_differs_only_in_the_labels(tmp_path):
    content = (
        '\ufeff{"title":"<b>Rain</b>", "x":{"Tags":["OLD "]},"n":1.10, "Tags" : ["OLD"],'
        f'"body":"{"é long " * 9000}\\ud83d"}}\r\n\n{{broken\n{{"title":"No labels"}}\n'
        '{"title":"Snow","Tags":["weather"]}'
    ).encode() + b"\n\xff\xfe"
    copy = correct_file(tmp_path, "a.jsonl", content, field=("labels=tags",))
    assert copy == content.replace(b'["OLD"]', b'["weather"]')


@pytest.mark.parametrize(
    ("text", "new", "encoding"),
    [
        (
            '\ufeffExport\r\n\r\ntopic;title\r\nOLD;"a;\r\n""b"""\r\n;\r\nx|y;=c\r\n',
            '"x;y"',
            "utf-8",
        ),
        ('title,n,label\n"Two\nlines", "0,07",OLD\nbad,1,2,3\nÉté,,météo', "météo", "cp1252"),
        ('title\tlabel\n"Rain" falls\tOLD\nSnow\tweather\n', "weather", "utf-16"),
        ("title,n,label\nRainOLD\nSnow,1,weather\n", ",,weather", "utf-8"),
        ("title,label\nRain,OLD\nSnow,=1+1\n", "['=1+1']", "utf-8"),
        ("title,label\nRain,OLD\nSnow,['a;b']\n", "\"['a;b']\"", "utf-8"),
    ],
)
def test_csv_copy_differs_only_in_the_label_cell(tmp_path, text, new, encoding):
    content = text.replace("RainOLD", "Rain").encode(encoding)
    copy = correct_file(tmp_path, "a.csv", content, encoding=encoding)
    assert copy == text.replace("OLD", new).encode(encoding)


@given(st.lists(st.text('a",;\t\n é', max_size=8), min_size=2, max_size=2), st.sampled_from(",;\t"))
def test_cells_adjacent_to_the_label_are_preserved(tmp_path_factory, cells, delimiter):
    rows = [["x", "title", "label", "y"], [cells[0], "A", "old", cells[1]], ["", "B", "new", ""]]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    content = text.getvalue().encode()
    copy = correct_file(tmp_path_factory.mktemp("cells"), "a.csv", content)
    assert copy == content.replace(b"old", b"new")


@pytest.mark.parametrize(
    ("first", "last"),
    [({"label": 3}, {"label": 4}), ({"meta": {"labels": [1]}}, {"meta": {"labels": [2, 3]}})],
)
def test_integer_labels_and_gzip_compression_are_preserved(tmp_path, first, last):
    lines = [json.dumps({"title": title} | rest) for title, rest in (("A", first), ("B", last))]
    copy = correct_file(tmp_path, "a.jsonl.gz", gzip.compress("\n".join(lines).encode()))
    assert json.loads(gzip.decompress(copy).splitlines()[0]) == {"title": "A"} | last


def test_json_array_format_is_preserved(tmp_path):
    records = [{"title": "<i>A</i>", "labels": [], "n": 7}, 5, {"title": "B", "labels": ["b"]}]
    copy = correct_file(tmp_path, "a.json", json.dumps(records, indent=2).encode())
    assert json.loads(copy) == [records[0] | {"labels": ["b"]}, *records[1:]]


def test_a_workbook_keeps_its_other_cells_and_sheets(tmp_path):
    workbook = Workbook()
    rows = [["Export"], [], ["Date", "Title", "Topic"], [date(2027, 1, 2), "<b>A</b>", "old"]]
    for row in rows:
        workbook.active.append(row)
    second = workbook.create_sheet("It's more")
    for row in (["Topic", "Title"], ["x", "B"], ["x", "C"], ["new", "D"]):
        second.append(row)
    workbook.save(content := io.BytesIO())
    copy = correct_file(tmp_path, "a.xlsx", content.getvalue())
    before, after = ([[*s.values] for s in load_workbook(f)] for f in (content, io.BytesIO(copy)))
    before[0][3] = (*before[0][3][:2], "new")
    assert after == before


def test_a_table_becomes_json_lines_unless_that_would_lose_a_row(tmp_path):
    content = b"title,label,n\n<b>A</b>,old,007\nB,new,\n"
    copy = correct_file(tmp_path, "a.csv", content, "a.jsonl")
    assert json.loads(copy.splitlines()[0]) == {"title": "<b>A</b>", "label": "new", "n": "007"}
    with pytest.raises(NewsprismError, match="would lose line 4"):
        correct_file(tmp_path, "a.csv", content + b"a,b,c,d\n", "b.jsonl")
    assert not (tmp_path / "b.jsonl").exists()

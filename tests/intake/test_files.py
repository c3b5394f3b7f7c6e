import csv
import gzip
import io
import json
import os
import re
import sys
import zipfile
from datetime import UTC, date, datetime, time

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.errors import NewsprismError
from newsprism.intake import Rejected, get_labels, read_articles, read_upload
from newsprism.settings import Settings

RECORDS = [{"id": "007", "title": "Crue, à Orléans"}, {"id": "8", "title": '"No"; says May'}]
EXPECTED = [(record["id"], record["title"]) for record in RECORDS]
LINES = "\n".join(map(json.dumps, RECORDS))
CSV = 'id,title\n007,"Crue, à Orléans"\n8,"""No""; says May"\n'
WINDOWS_CSV = (
    "\ufeffsep=;\r\nSummary;\r\n;\r\n ID ;HEADLINE\r\n007;Crue, à Orléans\r\n"
    ';\r\n8;"""No""; says May"'
)


@pytest.fixture
def read_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read_input(name, content, **settings):
        content = content if isinstance(content, bytes) else content.encode()
        if name == "-":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        else:
            (tmp_path / name).write_bytes(content)
        return list(read_articles([name], Settings(**settings)))

    return read_input


def summarize_items(items):
    return [str(item) if isinstance(item, Rejected) else item.title for item in items]


def build_workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        sheet["A4"].number_format = "000"
    book.save(file := io.BytesIO())
    return file.getvalue()


FILES = {
    "lines.jsonl": LINES,
    "windows.jsonl": "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
    "lines.json": LINES,
    "array.json": json.dumps(RECORDS),
    "array.jsonl": json.dumps(RECORDS, indent=2),
    "rows.json": "[\n" + LINES.replace("\n", ",\n") + "\n]",
    "jq.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "api.json": json.dumps({"status": "ok", "articles": RECORDS}),
    "clean.csv": CSV,
    "mac.csv": CSV.replace("\n", "\r"),
    "WINDOWS.CSV": WINDOWS_CSV,
    "joined.csv": CSV.replace("\n8", "\nid,title\n8"),
    "bare.tsv": 'id\ttitle\n007\tCrue, à Orléans\n8\t"No"; says May\n',
    "book.xlsx": build_workbook(
        [["Notes"]], [["Report"], [], ["ID", "Title"], [7, EXPECTED[0][1]], [], EXPECTED[1]]
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_all_formats_yield_same_articles_from_file_stdin_or_gzip(read_input, name):
    content = FILES[name]
    compressed = gzip.compress(content if isinstance(content, bytes) else content.encode())
    for items in (
        read_input(name, content),
        read_input("-", content),
        read_input(name + ".gz", compressed),
    ):
        assert [(item.id, item.title) for item in items] == EXPECTED


@pytest.mark.parametrize("name", ["news.jsonl", "-"])
@pytest.mark.parametrize("shift", range(5))
def test_each_json_line_yields_article_or_rejection_with_line_number(read_input, name, shift):
    invalid_lines = [b'{"title": ""}', b"{title}", b'{"title": ', b'["a"]', b'{"title": "\xff"}']
    lines = (
        invalid_lines[shift:]
        + [b'{"title": "News %d"}' % number for number in range(95)]
        + invalid_lines[:shift]
    )
    items = read_input(name, b"\n".join(lines))
    assert len(items) == 100
    rejected = [item.where.split()[-1] for item in items if isinstance(item, Rejected)]
    assert rejected == [
        str(number) for number, line in enumerate(lines, 1) if line in invalid_lines
    ]


@pytest.mark.parametrize(
    "text", ['{"title": "First"}\n', "id,title\n1,First\n", 'id,title\n1,"First"\n', "First\n"]
)
def test_stdin_is_streamed(monkeypatch, text):
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(read_descriptor) as stdin, os.fdopen(write_descriptor, "w") as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        print(text, end="", file=pipe, flush=True)
        assert next(read_articles(["-"])).title == "First"


def test_piped_json_lines_are_utf_8_after_non_json_first_line(read_input):
    items = read_input("-", b'Export\n{"title": "K\xc3\xb6ln"}\n{"title": "\xff"}\n')
    assert summarize_items(items[1:2]) == ["Köln"] and isinstance(items[2], Rejected)


def test_malformed_csv_row_does_not_affect_other_rows(read_input):
    text = 'id,title\n1,"Two\nlines"\n2,One, too many\n3,"Open, quote\n4,Fine\n5,"Also" fine\n'
    assert summarize_items(read_input("a.csv", text)) == [
        "Two lines",
        "a.csv line 4: the row has 3 cells and the header 2: "
        "put text that contains ',' in double quotes",
        "a.csv line 5: a quote on or before this line is not closed",
        "Fine",
        '"Also" fine',
    ]


@pytest.mark.parametrize(
    "cell",
    [
        'Queues formed.\nBy noon, all gone.\nThe 55" model, a bargain\nMore on Friday, he said.',
        'The 55" model, a bargain\nMore on Friday, he said.',
        'Queues formed.\nThe 55", a bargain\nMore on Friday, he said.',
        'Queues formed.\n"We are out," he said.\nMore on Friday, he said.',
        'He said "sold out"\nMore on Friday, he said, "or later"',
        '"Sold out" he said\nMore on Friday, he said.',
        'Queues formed.\nThe largest is a 55"\nMore on Friday, he said.',
        'The largest is a 55"\nAll 1,000 were sold.\n\n"More," he said, "on Friday".',
        'One is a 55"\nAnother is a 65"\nMore on Friday, he said.',
        'The 55" model is gone\nSo is the 65"\nMore on Friday, he said.',
    ],
)
def test_stray_quote_in_multiline_cell_rejects_only_its_row(read_input, cell):
    text = f'title,body\nFerry,Early\nShop,"{cell}"\nBridge,"Open, at last"\nBad,a,b\n'
    first, rejected, last, extra_cell = summarize_items(read_input("a.csv", text))
    assert (first, last) == ("Ferry", "Bridge")
    last_number = 3 + cell.count("\n")
    assert rejected.startswith(
        f"a.csv line 3: a quoted cell in lines 3 to {last_number} has a stray"
    )
    assert extra_cell.startswith(f"a.csv line {last_number + 2}: the row has 3 cells")


def test_unclosed_quote_does_not_consume_later_rows(read_input):
    text = 'id,title\n1,"Open\n2,Plain\n3,"A ""b"" c"\n4,"\nSecond line"\n5,""\n6,Last\n'
    titles = [item.title for item in read_input("a.csv", text) if not isinstance(item, Rejected)]
    assert titles == ['"Open', "Plain", 'A "b" c', "Second line", "Last"]


@pytest.mark.parametrize(
    "text",
    [
        "Headline,Published on,Source\nMill becomes a hotel,2019-03-21,Kurier",
        "Titel;Datum;Quelle\nStadt eröffnet Hallenbad;21.03.2019;Kurier",
        "Título;Fecha;Fuente\nAbre la piscina;21/03/2019;Kurier",
    ],
)
def test_date_and_source_column_synonyms_are_recognised(read_input, text):
    (item,) = read_input("a.csv", text)
    assert (item.published_at.date(), item.source, item.meta) == (date(2019, 3, 21), "Kurier", {})


def test_unrecognised_columns_are_logged_if_date_or_source_is_missing(read_input, caplog):
    text = "title,Päiväys,Lähde\nUimahalli avataan,2019-03-21,Kurier"
    read_input("a.csv", text, field=("published_at=Päiväys", "source=Lähde"))
    read_input("a.csv", "title\nUimahalli avataan")
    assert caplog.records == []
    read_input("a.csv", text)
    assert [record.columns for record in caplog.records] == [["Päiväys", "Lähde"]]


def test_single_column_csv_allows_commas_and_long_cells(read_input):
    items = read_input("a.csv", "Text\nRain, then floods\n" + "word " * 40_000)
    assert [item.body[:17] for item in items] == ["Rain, then floods", "word word word wo"]


def test_empty_label_cell_is_off_topic_and_extra_columns_are_kept(read_input):
    first, second = read_input("a.csv", ",title,category,note,note\n0,a,x; y,m,n\n1,b\n")
    assert (get_labels(first), get_labels(second)) == (["x", "y"], [])
    assert first.meta == {"column 1": "0", "category": "x; y", "note": "m", "note 5": "n"}


HEADLINES = {
    "cp1252": [
        "Grève à la SNCF : le trafic reste perturbé",
        "Bank’s “steady” rates – €5bn at stake",
    ],
    "cp1250": ["Rząd przyjął budżet na przyszły rok", "Powódź zalała część Łodzi"],
    "cp1251": ["Правительство приняло бюджет", "Наводнение затопило город"],
    "cp932": ["日本銀行が利上げを発表した", "東京で大雪の影響が続く"],
    "utf-16": ["上海で大雪", "Plain", "Grève à la SNCF 🚆"],
    "utf-16-be": ["上海で大雪", "Plain", "Grève à la SNCF 🚆"],
}


@pytest.mark.parametrize("encoding", HEADLINES)
def test_excel_encodings_are_detected(read_input, encoding):
    byte_order_mark = "\ufeff" if encoding == "utf-16-be" else ""
    rows = "".join(f"{title}\tWire\r\n" for title in HEADLINES[encoding])
    content = f"{byte_order_mark}title\tsource\r\n{rows}".encode(encoding)
    for items in (read_input("a.txt", content), read_input("a.csv.gz", gzip.compress(content))):
        assert summarize_items(items) == HEADLINES[encoding]


def test_encoding_is_detected_after_long_ascii_prefix(read_input):
    titles = ["Tram line opens early"] * 4000 + HEADLINES["cp1252"]
    assert (
        summarize_items(read_input("a.csv", "\n".join(["title", *titles]).encode("cp1252")))
        == titles
    )


def test_utf_16_json_is_decoded(read_input):
    assert [
        (article.id, article.title) for article in read_input("a.json", LINES.encode("utf-16"))
    ] == EXPECTED


def test_ambiguous_encoding_rejects_file_unless_specified(read_input):
    content = "title\nPlain\nGrève à Orléans\n".encode("mac-roman")
    (rejected,) = read_input("a.csv", content)
    assert rejected.is_whole_input and "--encoding" in rejected.reason
    assert summarize_items(read_input("a.csv", content, encoding="mac-roman")) == [
        "Plain",
        "Grève à Orléans",
    ]


def read_dates(read_input, *cells, header="date"):
    rows = "".join(f"News;{cell}\n" for cell in cells)
    items = read_input("a.csv", f"title;{header}\n{rows}")
    return [
        getattr(article, "reason", None) or f"{article.published_at:%m-%d %H:%M}"
        for article in items
    ]


def test_unambiguous_date_determines_column_date_order(read_input):
    assert read_dates(read_input, "1/2/2027 9:30", "1/13/2027") == ["01-02 09:30", "01-13 00:00"]
    assert read_dates(read_input, "13/1/2027", "1/2/27") == ["01-13 00:00", "02-01 00:00"]
    assert read_dates(read_input, "Mon 1/2/2027", "3/2/2027") == ["02-01 00:00", "02-03 00:00"]
    assert read_dates(read_input, "1/2/2027;Saturday", header="date;day") == ["01-02 00:00"]
    assert read_dates(read_input, *["1/2/2027"] * 2500, "1/13/2027")[0] == "01-02 00:00"


def test_missing_or_conflicting_date_order_rejects_ambiguous_dates(read_input):
    assert "--date-order" in read_dates(read_input, "1/2/2027", "2/2/2027")[0]
    assert (
        "--date-order" in read_dates(read_input, "1/2/2027;2027-03-09", header="date;created_at")[0]
    )
    ambiguous, *unambiguous = read_dates(read_input, "1/2/2027", "13/1/2027", "1/14/2027")
    assert "--date-order" in ambiguous and unambiguous == ["01-13 00:00", "01-14 00:00"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Date;Time", "2027-01-03;16:40"),
        ("Time;Date", "4:40 PM;3 Jan 2027"),
        ("Date;Time", "03.01.2027;17.40 MEZ"),
        ("Date;Time", "46390;0.694444444"),
        ("date;timestamp", "2027-01-03;2027-01-03T16:40:00Z"),
        ("date;datetime", "01/03/2027;2027-01-03 16:40"),
        ("date;time", "2027-01-03;1798994400"),
    ],
)
def test_time_column_completes_date(read_input, header, cells):
    assert read_dates(read_input, cells, header=header) == ["01-03 16:40"]


def test_other_day_timestamp_or_duration_does_not_complete_date(read_input):
    cells = "2027-01-03;2027-02-01T16:40:00Z;12"
    assert read_dates(read_input, cells, header="date;created_at;time") == ["01-03 00:00"]


def test_workbook_time_cell_completes_date_cell(read_input):
    (article,) = read_input(
        "a.xlsx", build_workbook([["title", "date", "time"], ["a", date(2027, 1, 3), time(16, 40)]])
    )
    assert article.published_at == datetime(2027, 1, 3, 16, 40, tzinfo=UTC)


def test_upload_rows_have_increasing_received_at():
    times = [article.received_at for article in read_upload("a.txt", b"Dam fails\n" * 50)]
    assert len(times) == 50 and times == sorted(set(times))


def test_all_sheets_are_read_with_dates(read_input):
    noon = datetime.fromisoformat("2027-01-02 12:00")
    items = read_input(
        "a.xlsx", build_workbook([["title", "date"], [1984, noon]], [["text", "id"], [None, 1]])
    )
    assert (items[0].title, items[0].published_at) == ("1984", noon.replace(tzinfo=UTC))
    assert str(items[1]) == "a.xlsx sheet 'Sheet2' row 2: the record has no title and no body"


def test_plain_text_yields_one_headline_per_line(read_input):
    text = "Text, lies and tape\n\n[Live] Dam fails\n"
    assert summarize_items(read_input("a.txt", text)) == ["Text, lies and tape", "[Live] Dam fails"]
    assert [item.body for item in read_input("a.txt", text, text_unit="file")] == [
        "[Live] Dam fails"
    ]


def test_line_ending_in_url_is_not_a_feed_list(read_input):
    assert summarize_items(read_input("a.txt", "Новости https://a.example")) == [
        "Новости https://a.example"
    ]


def test_directory_yields_text_files_and_table_rows(tmp_path):
    (tmp_path / "sport").mkdir()
    files = {"sport/1.txt": "A win\n\nAt last.", "b.csv": CSV, "~$b.xlsx": "", ".a.txt": "x"}
    for name, text in (files | {"feeds.opml": "<opml/>"}).items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    *rows, text = read_articles([str(tmp_path)])
    assert [(row.id, row.title) for row in rows] == EXPECTED
    assert (text.title, text.body) == ("A win", "At last.")
    assert get_labels(text, Settings(field=("labels=folder",))) == ["sport"]


def build_zip(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


INVALID_FILES = {
    "header.csv": (lambda: "kop,tekst\na,b\n", "give --field title=NAME"),
    "cut.json": (lambda: json.dumps(RECORDS[0], indent=1)[:-9], "not valid JSON: .* line 3"),
    "cut.csv.gz": (lambda: gzip.compress(CSV.encode())[:20], "truncated"),
    "bomb.jsonl.gz": (lambda: gzip.compress(b" " * 20_000_000), "200 times its size"),
    "bomb.xlsx": (lambda: build_zip("xl/workbook.xml", b" " * 20_000_000), "200 times its size"),
    "other.xlsx": (lambda: build_zip("a.txt", "a"), "not a readable Excel workbook"),
    "old.xls": (lambda: b"\xd0\xcf\x11\xe0\xa1", "save it as .xlsx"),
    "picture.png": (lambda: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
    "page.html": (lambda: "<!DOCTYPE html><html><p>News</p></html>", "not an RSS or Atom feed"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_file_is_rejected_once_with_cause(read_input, name):
    content, cause = INVALID_FILES[name]
    (rejected,) = read_input(name, content())
    assert rejected.where == name
    assert re.search(cause, rejected.reason)


def test_missing_input_or_invalid_setting_raises_before_reading(tmp_path):
    for inputs, settings, message in [
        (["-", "gone.jsonl"], {}, "gone.jsonl: no such file"),
        ([str(tmp_path)], {}, "no file has a suffix in"),
        (["-"], {"encoding": "ansii"}, "unknown --encoding 'ansii'"),
        (["-"], {"timezone": "Paris"}, "Europe/Paris"),
    ]:
        with pytest.raises(NewsprismError, match=message):
            read_articles(inputs, Settings(**settings))


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("column", range(3))
def test_stray_quote_at_line_end_rejects_its_row_in_any_column(read_input, column, delimiter):
    def format_row(title, body):
        cells = [title, "Wire"] if title != "title" else [title, "source"]
        cells.insert(column, body)
        return delimiter.join(cells) + "\r\n"

    rows = [
        ("title", "body"),
        ("Shop", '"Queues formed.\nThe largest is a 55"\nAll gone.\nMore on Friday, he said."'),
        ("Bridge", '"Open, at last.\nFor lorries too."'),
    ]
    items = read_input("a.csv", "".join(format_row(*row) for row in rows))
    assert summarize_items(items) == [
        'a.csv line 2: a quoted cell in lines 2 to 5 has a stray ": write it as ""',
        "Bridge",
    ]


def test_inch_mark_in_unquoted_cell_does_not_continue_previous_row(read_input):
    items = read_input("a.csv", 'id,title\n1,"Rain, then sun"\n2,Plain\n3,"Dam"\n4,Now in 55"\n')
    assert summarize_items(items) == ["Rain, then sun", "Plain", "Dam", 'Now in 55"']


def test_row_before_gzip_truncation_is_kept(read_input):
    first, error = read_input("a.csv.gz", gzip.compress(b'id,title\n1,"Dam fails"\n')[:-8])
    assert (first.title, error.is_whole_input) == ("Dam fails", True)


@given(
    st.lists(st.lists(st.text('a ,"\n', max_size=6), min_size=2, max_size=2), max_size=6),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_valid_csv_is_never_rejected(rows, quoting):
    file = io.StringIO()
    csv.writer(file, quoting=quoting).writerows(
        [["note", "title", "body"], *([note, "News", body] for note, body in rows)]
    )
    assert summarize_items(read_upload("a.csv", file.getvalue().encode())) == ["News"] * len(rows)

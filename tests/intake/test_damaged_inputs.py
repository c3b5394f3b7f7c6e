"""Edited, damaged and oversized inputs, in which a fault affects only its own record."""

import pytest

from newsprism.errors import BadRecord
from newsprism.intake import Rejected, read_upload, streams
from newsprism.intake.subscriptions import parse_feed_list
from tests.intake.samples import build_feed, build_item


def read_titles(name, data):
    items = read_upload(name, data if isinstance(data, bytes) else data.encode())
    return [item.reason if isinstance(item, Rejected) else item.title for item in items]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "upload"])
@pytest.mark.parametrize(
    "text",
    [
        '```json\n[\n{"title": "a // b,]"},\n{"title": "c"}\n]\n```\n',
        '```\n{"title": "a // b,]"}\n{"title": "c"}\n```',
        '// export\n[\n{"title": "a // b,]"}, // first\n/* last */ {"title": "c",},\n]',
        '{"title": "a // b,]",} // first\n// second\n{"title": "c"},\n',
    ],
)
def test_json_may_have_fences_comments_and_trailing_commas(name, text):
    assert read_titles(name, text) == ["a // b,]", "c"]


@pytest.mark.parametrize("text", ["```csv\ntitle,body\na,b\n```\n", "```\na\n```"])
def test_fence_around_a_table_or_text_is_no_article(text):
    assert read_titles("a.txt", text) == ["a"]


@pytest.mark.parametrize(
    "markup",
    ["<b>" * 30_000, "&lt;" * 400_000, "<category>a</category>" * 600, "<b" + ' a="1"' * 110_000],
    ids=["tags", "entities", "categories", "attributes"],
)
def test_oversized_feed_entry_rejects_only_itself(markup):
    items = build_item("a"), build_item("b", description=markup), build_item("c")
    first, reason, last = read_titles("a.xml", build_feed(*items))
    assert (first, last) == ("a", "c") and reason.startswith("the entry has more than")


def test_oversized_csv_row_rejects_only_itself():
    for row in ("," * 300_000, "x" * (streams.MAX_LINE_LENGTH + 5)):
        first, reason, last = read_titles("a.csv", f"title,body\na,1\n{row}\nc,2\n")
        assert (first, last) == ("a", "c") and reason.startswith("the row has more than")


@pytest.mark.parametrize(
    "outline",
    [
        '<outline xmlUrl="ftp://b.example/feed"/>',
        '<outline xmlUrl="https://"/>',
        '<outline text="The "Daily" B" xmlUrl="https://b.example"/>',
        '<outline text="B xmlUrl="https://b.example"/>',
    ],
)
def test_invalid_opml_entry_rejects_only_itself(outline):
    document = f"""<opml><body><outline text="My A" title="A" xmlUrl="https://a.example"/>{outline}
    <outline text="C &amp; D" xmlUrl="https://c.example/?a=1&copy=2"/></body></opml>"""
    rejected = []
    feeds = parse_feed_list(document.encode(), on_rejected=rejected.append)
    assert [feed.title for feed in feeds] == ["My A", "C & D"]
    assert feeds[1].url == "https://c.example/?a=1&copy=2"
    assert [entry.where for entry in rejected] == ["outline 2"]


def test_invalid_line_of_feed_list_rejects_only_itself():
    rejected = []
    assert len(parse_feed_list(b"https://a.example\nDam fails", on_rejected=rejected.append)) == 1
    assert [entry.where for entry in rejected] == ["line 2"]
    with pytest.raises(BadRecord, match="line 1"):
        parse_feed_list(b"Dam fails")

"""The conventions of aggregators, change streams and news APIs."""

import json
from urllib.parse import quote

import pytest

from newsprism.intake import Skipped, decode_article, parse_article, read_upload, to_record
from newsprism.intake.identity import create_version, resolve_identity
from tests.intake.samples import build_feed, build_item

TARGET = "https://tay.example/story?id=88&page=2"
ROW = {"id": "a1", "title": "Dam fails", "source": "Ledger", "published_at": 1798966800000000}


def read_feed(*items, attributes='xmlns:m="http://search.yahoo.com/mrss/"', **channel):
    feed = build_feed(*items, **channel).replace(b"<rss ", f"<rss {attributes} ".encode())
    return list(read_upload("feed.xml", feed))


@pytest.mark.parametrize(
    "prefix",
    [
        "https://www.google.com/url?rct=j&url=",
        "https://www.google.co.uk/url?q=",
        "http://www.bing.com/news/apiclick.aspx?ref=FexRss&url=",
        "https://l.facebook.com/l.php?u=",
        "https://eur01.safelinks.protection.outlook.com/?url=",
    ],
)
def test_redirector_link_yields_the_publisher(prefix):
    item = build_item("Dam fails", f"{prefix}{quote(TARGET, safe='')}&ct=ga")
    (article,) = read_feed(item, title="Alert - Dam", site="https://www.google.com/alerts")
    assert (article.url, article.source) == (TARGET, "tay.example")
    assert parse_article(to_record(article), 0).key == article.key
    stored = create_version(article)._replace(key="old", source="Alert", url=prefix + quote(TARGET))
    assert resolve_identity(article, [stored]).key == "old"


@pytest.mark.parametrize(
    "url",
    [
        "https://valley.example/url?url=https://other.example/a",
        "https://google.com.valley.example/url?url=https://other.example/a",
        "https://www.google.com/url?url=javascript:void(0)",
    ],
)
def test_other_url_parameters_are_unchanged(url):
    (article,) = read_feed(build_item("Dam fails", url))
    assert (article.url, article.source) == (url, "Valley Courier")


def test_entry_language_overrides_feed_language():
    feed = """<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="de"><title>Amt</title>
    <entry xml:lang="fr"><title>Le pont</title></entry><entry><title>Die Brücke</title></entry>
    <entry><title xml:lang="it-CH">Il ponte</title></entry></feed>"""
    assert [item.language for item in read_upload("a.xml", feed.encode())] == ["fr", "de", "it"]


CAPTION = '<m:content><m:description type="plain">A long photo caption</m:description></m:content>'


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        (f"<description>Cuts</description>{CAPTION}", "Cuts"),
        (f"{CAPTION}<description>Cuts</description>", "Cuts"),
        (f'<description>&lt;img src="a.jpg"&gt;</description>{CAPTION}', "A long photo caption"),
        (CAPTION, "A long photo caption"),
    ],
)
def test_media_description_is_only_a_fallback_body(elements, expected):
    assert read_feed(f"<item><title>Budget</title>{elements}</item>")[0].body == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *((1798966800 * 1000**power, "2027-01-03T09:00") for power in range(4)),
        (1.7989668e18, "2027-01-03T09:00"),
        (946717200000, "2000-01-01T09:00"),
        (20821, "2027-01-03T00:00"),
        (46390.375, "2027-01-03T09:00"),
    ],
)
def test_numeric_date_unit_follows_from_magnitude(value, expected):
    article = parse_article({"title": "Dam fails", "date": value}, 0)
    assert article.published_at.isoformat() == f"{expected}:00+00:00"


@pytest.mark.parametrize(
    "wrapper",
    [
        {"schema": {}, "payload": ROW},
        {"schema": {}, "payload": {"before": None, "after": ROW, "source": {"name": "db"}}},
        {"after": json.dumps(ROW), "source": {"name": "db"}, "op": "u"},
        {"specversion": "1.0", "id": "event", "source": "/cms", "data": ROW},
        {"_id": "x", "_source": ROW},
    ],
)
def test_wrapped_record_is_read_from_files_and_kafka(wrapper):
    data, expected = json.dumps(wrapper).encode(), parse_article(ROW, 0).revision
    assert [item.revision for item in read_upload("a.jsonl", data)] == [expected]
    assert decode_article(data, 0).revision == expected


def test_deletion_event_is_skipped():
    data = json.dumps({"before": ROW, "after": None, "op": "d"}).encode()
    assert [type(item) for item in read_upload("a.jsonl", data)] == [Skipped]


def test_meltwater_search_reply_needs_no_options():
    document = {
        "document_id": "mw1",
        "document_title": "Dam fails",
        "document_url": TARGET,
        "document_opening_text": "Water rose.",
        "document_publish_date": "2027-01-03T15:15:00.000Z",
        "source_name": "Courier",
        "source_country_code": "ie",
    }
    reply = {"request": {"page": 1}, "result": {"document_count": 1, "documents": [document]}}
    (article,) = read_upload("a.json", json.dumps(reply).encode())
    assert (article.id, article.url, article.body) == ("mw1", TARGET, "Water rose.")
    assert (article.source, article.country, article.published_at.hour) == ("Courier", "IE", 15)


@pytest.mark.parametrize(
    ("code", "title", "expected"),
    [
        ("tw", "捷運新路線明年通車", "zh"),
        ("cn", "地铁新线明年通车", "zh"),
        ("tw", "Ɔmanpanyin no bɛba ha ɔkyena", "tw"),
        ("kr", "지하철 새 노선 개통", "ko"),
        ("se", "Regeringen föreslår höjd skatt på bensin och diesel", "sv"),
    ],
)
def test_text_decides_between_language_and_country_code(code, title, expected):
    assert parse_article({"title": title, "language": code}, 0).language == expected

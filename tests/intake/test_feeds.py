import json

import pytest

from newsprism.intake import read_articles, to_record
from newsprism.text.publishers import parse_feed_publisher
from tests.intake.samples import build_feed, build_item

RSS = """<?xml version="1.0" encoding="{encoding}"?>{prolog}
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel>
<title>À la une | Le Matin</title><link>https://www.lematin.example/</link>
<language>{language}</language>
<item><title>{title}</title><link>/crue</link><guid isPermaLink="false">007</guid>
<pubDate>sam, 02 janv. 2027 10:30:00 +0100</pubDate><description>Bref</description>
<content:encoded><![CDATA[<p>La Loire déborde.</p><footer>Abonnez-vous</footer>]]></content:encoded>
</item><item><title>Les secours arrivent</title><guid>8</guid>
<source url="https://wire.example/">Wire</source></item>
</channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="fr"><title>Le Matin</title>
<entry><id>007</id><title type="html">Crue &amp;agrave; Orléans</title>
<link rel="enclosure" href="https://www.lematin.example/a.mp3"/>
<link href="https://www.lematin.example/crue"/><updated>2027-01-02T09:30:00Z</updated>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>La Loire déborde.</p></div>
</content></entry></feed>"""
FIRST_RECORD = {
    "id": "007",
    "title": "Crue à Orléans",
    "body": "La Loire déborde.",
    "url": "https://www.lematin.example/crue",
    "source": "Le Matin",
    "language": "fr",
    "published_at": "2027-01-02T09:30:00+00:00",
    "from_feed": True,
}


def build_rss(title="Crue à Orléans", encoding="utf-8", language="fr-FR", prolog=""):
    text = RSS.format(title=title, encoding=encoding, language=language, prolog=prolog)
    return text.encode(encoding)


def build_json_feed():
    item = {name: FIRST_RECORD[name] for name in ("id", "title", "url")}
    item |= {
        "content_html": "<p>La Loire déborde.</p>",
        "date_published": FIRST_RECORD["published_at"],
    }
    feed = {"version": "https://jsonfeed.org/version/1.1", "title": "Le Matin", "language": "fr"}
    return json.dumps(feed | {"items": [item]}, indent=1).encode()


@pytest.fixture
def read_feed(tmp_path):
    def read_feed(content, name="feed.xml"):
        (tmp_path / name).write_bytes(content)
        return list(read_articles([str(tmp_path / name)]))

    return read_feed


FEEDS = {
    "rss.xml": build_rss(),
    "rss": b"\n" + build_rss(encoding="iso-8859-1"),
    "wide.rss": build_rss(encoding="utf-16"),
    "twice-encoded.rss": build_rss("Crue à Orléans".encode().decode("cp1252")),
    "ill-formed.rss": build_rss("Crue &agrave; Orléans").replace(b"Bref", b"A & B"),
    "old.rss": build_rss("Crue &a; Orléans", prolog='\n<!DOCTYPE rss [\n<!ENTITY a "&#224;">\n]>'),
    "atom.xml": ATOM.encode(),
    "feed.json": build_json_feed(),
}


@pytest.mark.parametrize("name", FEEDS)
def test_all_feed_formats_yield_same_article(read_feed, name):
    assert to_record(read_feed(FEEDS[name], name)[0]) == FIRST_RECORD


def test_entry_source_is_used_and_missing_date_and_link_stay_none(read_feed):
    second = read_feed(build_rss())[1]
    assert (second.id, second.source, second.url, second.published_at) == ("8", "Wire", None, None)


def test_incorrect_english_declaration_is_ignored(read_feed):
    assert read_feed(build_rss(language="en-US"))[0].language is None


def test_truncated_feed_yields_complete_entries_and_error(read_feed):
    first, rejected = read_feed(build_rss().partition(b"arrivent")[0])
    assert (to_record(first), rejected.reason) == (
        FIRST_RECORD,
        "the feed is truncated after item 1",
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("entities", ['b "&a;&a;&a;"', f'b "{"x" * 999}"', 'b SYSTEM "own.txt"'])
def test_expanding_or_external_entities_are_rejected(read_feed, entities, encoding):
    prolog = f'<!DOCTYPE rss [<!ENTITY a "&#65;"><!ENTITY {entities}>]>'
    (rejected,) = read_feed(build_rss("&b;", encoding, prolog=prolog))
    assert "entity declarations" in rejected.reason


def test_entities_declared_after_comment_are_not_expanded(read_feed):
    prolog = '<!-- <a> --><!DOCTYPE rss [<!ENTITY b "expanded">]>'
    assert "expanded" not in read_feed(build_rss("&b;", prolog=prolog))[0].title


def test_content_is_not_treated_as_file_name(read_feed, tmp_path):
    (tmp_path / "own.xml").write_bytes(build_rss())
    (rejected,) = read_feed(bytes(tmp_path / "own.xml"))
    assert rejected.reason == "not an RSS or Atom feed"


@pytest.mark.parametrize("damage", ["", "<br>"], ids=["well-formed", "ill-formed"])
def test_bare_ampersand_is_preserved(read_feed, damage):
    link = "https://biz.example/a?id=2&copy=1&section=x"
    body = f"<![CDATA[Q&A: x &lt; y]]>{damage}"
    (article,) = read_feed(
        build_feed(build_item("AT&T and R&D &amp; caf&eacute; & co", link, description=body))
    )
    assert (article.title, article.url) == ("AT&T and R&D & café & co", link)
    assert article.body == "Q&A: x < y"


@pytest.mark.parametrize(
    ("site", "link"),
    [
        ("https://hill.example/news/", "ski"),
        ("https://hill.example", "/news/ski"),
        ("https://other.example", "//hill.example/news/ski"),
        ("", "//hill.example/news/ski"),
    ],
)
def test_relative_links_are_resolved(read_feed, site, link):
    assert (
        read_feed(build_feed(build_item("Ski", link), site=site))[0].url
        == "https://hill.example/news/ski"
    )


def test_unambiguous_date_determines_feed_date_order(read_feed):
    entries = (
        build_item("a", pubDate="02/01/2027 09:00"),
        build_item("b", pubDate="31/12/2026 09:00"),
    )
    assert (
        read_feed(build_feed(*entries))[0].published_at.isoformat() == "2027-01-02T09:00:00+00:00"
    )


def test_aggregator_entry_has_publisher_name_and_country(read_feed):
    entry = build_item("Dam fails").replace(
        "</item>", '<source url="https://a.pl">Gazeta A</source></item>'
    )
    (article,) = read_feed(build_feed(entry, title="Top stories - Google News"))
    assert (article.source, article.country) == ("Gazeta A", "PL")


@pytest.mark.parametrize(
    ("title", "site", "expected"),
    [
        ("Japan Times latest articles", "https://www.japantimes.co.jp", "Japan Times"),
        ("Harbour Post city desk", "https://harbourpost.example", "Harbour Post"),
        ("World news | The Guardian", "https://www.theguardian.com", "The Guardian"),
        ("Latest news from Hill Gazette", "https://hg.example", "Hill Gazette"),
        ("NYT > Top Stories", "https://www.nytimes.com", "NYT"),
        ("BBC News - World", "https://www.bbc.co.uk/news", "BBC News"),
        ("Hill Gazette RSS Feed", "", "Hill Gazette"),
        ("Business - Hill Gazette", "https://hg.example", "Hill Gazette"),
        ("News | Daily Bugle", "https://newsbugle.example", "Daily Bugle"),
        ("Valley Courier", "https://valley.example", "Valley Courier"),
        ("The Daily Feed", "https://dailyfeed.example", "The Daily Feed"),
        ("BuzzFeed", "", "BuzzFeed"),
        ("Latest news", "https://www.hill.example", "hill.example"),
    ],
)
def test_publisher_is_extracted_from_feed_title(title, site, expected):
    assert parse_feed_publisher(title, site) == expected

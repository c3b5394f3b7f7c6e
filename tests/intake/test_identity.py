"""Identity resolution of edited and distinct articles. The texts are model-written."""

import json

import pytest
from msgspec.structs import replace

from newsprism.core.events import compute_digest
from newsprism.intake import decode_article, read_upload, to_record
from newsprism.intake.identity import create_version, resolve_identity
from newsprism.storage import identity
from tests.clustering.synthetic import ArticleFactory, Stages
from tests.intake.samples import build_feed, build_item
from tests.samples import make_article

MONDAY, TUESDAY = "2027-01-04T09:00:00Z", "2027-01-05T09:00:00Z"
NOTICES = ["Road closure in Mill Lane", "Road closure in High Street", "Library shuts for repairs"]
ONE_LINK = "https://valley.example/news"


@pytest.fixture
def store_files(make_storage_options):
    """Return a function that stores files and returns all stored titles."""
    news = ArticleFactory()

    def store_files(*files):
        for file in files:
            articles = file if isinstance(file, list) else read_upload("file", file)
            # Each article takes the form that it has on the ingest topic.
            sent = [
                decode_article(json.dumps(to_record(parsed)).encode(), parsed.received_at)
                for parsed in articles
            ]
            with stages.state.database.read() as connection:
                resolved = identity.resolve_identities(connection, sent)
                assert identity.resolve_identities(connection, resolved) == resolved
            stages.track(
                [
                    replace(news.create_unrelated(1)[0], article=stored_article)
                    for stored_article in resolved
                ]
            )
        return [stored_article.title for stored_article in stages.export_articles()]

    with Stages(**make_storage_options()) as stages:
        yield store_files


def build_table(*rows):
    return "\n".join(["id,source,title", *(f"{id},Wire,{title}" for id, title in rows)]).encode()


def test_entries_sharing_link_or_guid_stay_distinct_across_polls(store_files):
    first, second, third = (build_item(title, ONE_LINK, description="Text") for title in NOTICES)
    first, second = first.replace("Text", "Gas works"), second.replace("Text", "A parade")
    assert (
        store_files(
            build_feed(first),
            build_feed(second, first),
            build_feed(third, second),
            build_feed(third),
        )
        == NOTICES
    )
    assert (
        store_files(build_feed(third, second.replace("A parade", "A parade at noon"), first))
        == NOTICES
    )
    same_guid = build_feed(*(build_item(f"Guid: {title}", guid="1") for title in NOTICES))
    assert len(store_files(same_guid, same_guid)) == 6


def test_recurring_entry_is_one_article_per_day(store_files):
    days = [build_item("Morning briefing", ONE_LINK, pubDate=day) for day in (MONDAY, TUESDAY)]
    assert (
        store_files(build_feed(*days), build_feed(*days), build_feed(days[1]))
        == ["Morning briefing"] * 2
    )


def test_rows_sharing_rounded_id_are_all_kept(store_files, monkeypatch):
    monkeypatch.setattr(identity, "MAX_COMPARED_VERSIONS", 2)
    titles = [f"Road closure on route {number}" for number in range(10, 20)]
    rounded = build_table(*(("1.23457E+17", title) for title in titles))
    assert store_files(rounded, rounded) == titles


def test_reused_row_numbers_keep_distinct_articles_and_apply_edits(store_files):
    monday = build_table((1, "Tram line opens early"), (2, "Seal pups return to the bay"))
    tuesday = build_table((1, "Council rejects budget"), (2, "Snow closes the airport"))
    assert len(store_files(monday, tuesday, monday, tuesday)) == 4
    assert store_files(
        build_table((2, "Snow closes the airport again"), (1, "Tram line opens late"))
    ) == [
        "Tram line opens early",
        "Seal pups return to the bay",
        "Council rejects budget",
        "Snow closes the airport again",
        "Tram line opens late",
    ]


def test_newly_recognised_columns_do_not_duplicate_stored_rows(store_files):
    stored = [make_article("Hallenbad eröffnet"), make_article("Brücke gesperrt", id="1")]
    rows = [";Hallenbad eröffnet;21.03.2019;Kurier", "1;Brücke gesperrt;22.03.2019;Kurier"]
    table = "\n".join(["id;Titel;Datum;Quelle", *rows]).encode()
    assert store_files(stored, table, table) == ["Hallenbad eröffnet", "Brücke gesperrt"]


def test_entry_keeps_identity_when_link_or_feed_title_changes(store_files):
    before = build_item("Three hurt as gym roof collapses", "/three-hurt-771", guid="771")
    after = build_item("Five hurt as snow brings down gym roof", "/five-hurt-771", guid="771")
    no_guid = build_item("Dam fails", "/dam")
    assert store_files(
        build_feed(before, no_guid),
        build_feed(after),
        build_feed(after, no_guid, title="Valley Post"),
    ) == [
        "Five hurt as snow brings down gym roof",
        "Dam fails",
    ]
    elsewhere = build_feed(after, title="Hill Gazette", site="https://hill.example")
    assert len(store_files(elsewhere)) == 3


def test_format_1_articles_are_not_duplicated_on_reload(store_files):
    url = "https://post.example/canal"
    stored = [
        make_article("Canal lock closes", url=url),
        make_article("Tram line opens", source="Wire", date="2027-01-03"),
        make_article(NOTICES[1], url=ONE_LINK, source="Valley Courier latest articles"),
        make_article("AT&T; wins", url=f"{url}?a=1©=1", source="Valley Courier"),
        make_article("Fair opens", url="//valley.example/fair", source="Valley Courier"),
    ]
    assert stored[0].key == compute_digest(compute_digest(url)[:16], None, url)
    reloaded_files = [
        f"title,url,media_name\nCanal lock closes,{url},Post".encode(),
        b"title,source,date,time\nTram line opens,Wire,2027-01-03,16:40",
        build_feed(*(build_item(title, ONE_LINK) for title in NOTICES[:2]), title=stored[2].source),
        build_feed(
            build_item("AT&T wins", f"{url}?a=1&copy=1"), build_item("Fair opens", stored[4].url)
        ),
    ]
    titles = [stored_article.title.replace(";", "") for stored_article in stored]
    assert store_files(stored, *reloaded_files, *reloaded_files) == titles + NOTICES[:1]


SLUG = {"url": "https://post.example/2027/minister"}
BODY = "The minister told parliament about the audit of harbour contracts."


@pytest.mark.parametrize(
    ("old", "new", "is_edit"),
    [
        ({"title": "Minister resigns"}, {"title": "Minister hospitalised"}, False),
        ({"title": "Minister resigns"} | SLUG, {"title": "Minister hospitalised"} | SLUG, True),
        (
            {"title": "Minister resigns", "date": MONDAY},
            {"title": "Minister hospitalised", "date": MONDAY},
            True,
        ),
        ({"title": "Acme posts record profit"}, {"title": "Globex posts record profit"}, False),
        ({"title": "Dam fails"}, {"title": "Dam fails to stop the spring flood"}, False),
        ({"title": "Dam fails"}, {"title": "UPDATE: Dam Fails"}, True),
        ({"title": "首相が辞任を表明"}, {"title": "首相が来月の辞任を表明"}, True),
        ({"title": "Minister resigns"}, {"title": "Minister resigns", "body": BODY}, True),
        ({"title": "Minister quits", "body": BODY}, {"title": "Audit bites", "body": BODY}, True),
        ({"title": "Dam fails", "date": MONDAY}, {"title": "Dam fails", "date": TUESDAY}, True),
        (
            {"title": "Minister resigns after harbour scandal", "date": MONDAY} | SLUG,
            {"title": "Minister hospitalised after a fall at home", "date": TUESDAY} | SLUG,
            True,
        ),
        ({"title": "Minister resigns"} | SLUG, {"title": "Seal pups return"} | SLUG, False),
        ({"title": "Council approves bridge"}, {"title": "Council rejects budget"}, False),
        ({"title": "Dam fails | Valley Post"}, {"title": "Zoo opens | Valley Post"}, False),
        (
            {"title": "Acme posts record profit", "date": MONDAY},
            {"title": "Globex posts record profit", "date": TUESDAY},
            False,
        ),
        (
            {"title": "Lottery results", "body": "Numbers: 13, 21, 39", "date": MONDAY},
            {"title": "Lottery results", "body": "Numbers: 15, 28, 32", "date": TUESDAY},
            False,
        ),
        ({"title": "Dam fails"} | SLUG, {"title": "Dam fails", "url": ONE_LINK}, False),
    ],
)
def test_same_id_is_edit_only_if_text_is_similar(old, new, is_edit):
    first, second = (make_article(id="1", source="Valley Post", **fields) for fields in (old, new))
    resolved = resolve_identity(second, [create_version(first)])
    assert (resolved.key == first.key, resolved.id) == (is_edit, "1")

"""The exports of news APIs and media monitors. The records are model-written."""

import json

import pytest

from newsprism.intake import Rejected, Skipped, read_upload

TITLE, BODY, URL = (
    "Café chain recalls cakes",
    "A batch may contain glass.",
    "https://post.example/a",
)
PUBLISHED_AT = "2027-01-03T16:35:00Z"

EVENT_REGISTRY = {
    "uri": "901", "lang": "eng", "date": "2027-01-03", "time": "16:40:00", "url": URL,
    "dateTime": "2027-01-03T16:40:00Z", "dateTimePub": PUBLISHED_AT, "title": TITLE, "body": BODY,
    "source": {"title": "Post", "location": {"country": {"label": {"eng": "Ireland"}}}},
}  # fmt: skip
NEWSCATCHER = {
    "title": TITLE, "content": BODY, "link": URL, "published_date": "2027-01-03 16:35:00",
    "name_source": "Post", "domain_url": "post.example", "language": "en", "country": "IE",
}  # fmt: skip
OLD_NEWSCATCHER = {
    "title": TITLE, "excerpt": "A batch…", "summary": BODY, "link": URL,
    "published_date": PUBLISHED_AT, "clean_url": "Post", "language": "en", "country": "IE",
    "_id": "f3",
}  # fmt: skip
MELTWATER = {
    "content": {"title": TITLE, "opening_text": BODY}, "url": URL, "published_date": PUBLISHED_AT,
    "source": {"name": "Post"}, "location": {"country_code": "ie"},
    "enrichments": {"language_code": "en"},
}  # fmt: skip
GDELT = {
    "url": URL, "title": TITLE, "seendate": "20270103T163500Z", "domain": "Post",
    "language": "English", "sourcecountry": "Ireland",
}  # fmt: skip


def build_table(separator, encoding="utf-8", **columns):
    rows = [name.replace("_", " ") for name in columns], columns.values()
    return "\r\n".join(map(separator.join, rows)).encode(encoding)


def encode_json(value):
    return json.dumps(value).encode()


EXPORTS = {
    "event-registry.json": encode_json({"articles": {"results": [EVENT_REGISTRY], "page": 1}}),
    "one-event.json": encode_json({"eng-7": {"articles": {"results": [EVENT_REGISTRY]}}}),
    "newscatcher.json": encode_json({"status": "ok", "articles": [NEWSCATCHER]}),
    "clusters.json": encode_json({"clusters": [{"cluster_id": "1", "articles": [NEWSCATCHER]}]}),
    "old-newscatcher.json": encode_json({"title": "My search", "articles": [OLD_NEWSCATCHER]}),
    "meltwater.json": encode_json({"request": {}, "documents": [MELTWATER]}),
    "gdelt.json": encode_json({"articles": [GDELT]}),
    "meltwater.csv": build_table(
        "\t", "utf-16", Date="03-Jan-2027 04:35PM", Headline=TITLE, URL=URL, Opening_Text=BODY,
        Hit_Sentence="...glass...", Source="Post", Country="Ireland", Language="English",
    ),
    "new-meltwater.csv": build_table(
        "\t", "utf-16", Date="2027-01-03", Time="16:35", URL=URL, Source_Name="Post",
        Source_Domain="post.example", Title=TITLE, Opening_Text="", Hit_Sentence=BODY,
        Country="Ireland", Language="English",
    ),
    "pandas.csv": build_table(
        ",", source="\"{'id': None, 'name': 'Post'}\"", title=TITLE, description=BODY, url=URL,
        publishedAt=PUBLISHED_AT, language="en", country="ie",
    ),
    "media-cloud.csv": build_table(
        ",", stories_id="1", publish_date="2027-01-03 16:35:00", title=TITLE, url=URL,
        language="en", media_name="Post", media_url="post.example", media_pub_country="IRL",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", EXPORTS)
def test_export_is_read_without_options(name):
    (article,) = read_upload(name, EXPORTS[name])
    assert (article.title, article.url, article.source) == (TITLE, URL, "Post")
    assert (article.language, article.country) == ("en", "IE")
    assert article.published_at.isoformat() == "2027-01-03T16:35:00+00:00"
    assert article.body == ("" if name in ("gdelt.json", "media-cloud.csv") else BODY)


def test_placeholder_row_is_skipped_and_placeholder_body_falls_back():
    removed = {"title": "[Removed]", "description": "[Removed]", "url": "https://removed.com"}
    partly = {"title": TITLE, "content": "[Removed]", "description": BODY}
    skipped, article = read_upload("a.json", encode_json({"articles": [removed, partly]}))
    assert isinstance(skipped, Skipped)
    assert (article.title, article.body) == (TITLE, BODY)


@pytest.mark.parametrize(
    "mark", ["… [+2100 chars]", "... [2100 chars]", " [+9 chars]", " [&#8230;]"]
)
def test_truncation_mark_becomes_ellipsis(mark):
    (article,) = read_upload("a.json", encode_json({"content": f"Frost has cut the crop{mark}"}))
    assert article.body == "Frost has cut the crop…"


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("in_envelope", [True, False])
@pytest.mark.parametrize(
    ("damaged", "results"),
    [
        (r"Mayor\'s C:\users", ["Mayor's C:\\users"]),
        ('The "best" budget', [None]),
        ("Cut short\\", [None]),
    ],
)
@pytest.mark.parametrize("index", range(3))
def test_malformed_record_does_not_affect_other_records(
    indent, in_envelope, damaged, results, index
):
    titles = ["One", "Two"]
    titles.insert(index, "DAMAGED")
    records = [
        {"source": {"name": "Post"}, "title": title, "tags": [{"a": 1}, {"b": 2}]}
        for title in titles
    ]
    text = json.dumps({"articles": records} if in_envelope else records, indent=indent)
    items = read_upload("a.json", text.replace("DAMAGED", damaged).encode())
    titles[index : index + 1] = results
    assert [None if isinstance(item, Rejected) else item.title for item in items] == titles


@pytest.mark.parametrize("end", ['{"title": "Thr', "", '{"title": "a"} oops'])
def test_truncated_document_yields_complete_records_and_error(end):
    first, second, *_, last = read_upload(
        "a.json", b'[{"title": "A"},\n{"title": "B"},' + end.encode()
    )
    assert (first.title, second.title) == ("A", "B")
    assert "not valid JSON" in last.reason

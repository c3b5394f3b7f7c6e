import json
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.core.events import Article
from newsprism.errors import BadRecord, NewsprismError
from newsprism.intake import decode_article, get_labels, normalize_label, parse_article, to_record
from newsprism.settings import Settings
from tests.samples import NOW, make_article

PUBLISHED_AT = datetime(2027, 1, 2, 9, 30, tzinfo=UTC)


def test_field_synonyms_are_recognised_and_other_fields_kept():
    record = {
        "GUID": 7.0,
        " Headline": "Dam <b>fails</b>",
        "description": "Short",
        "content": "The dam broke at da… [+512 chars]",
        "Link": "https://a.example/1",
        "source": {"id": None, "name": "Daily X"},
        "lang": "English",
        "publishedAt": "2027-01-02T09:30:00Z",
        "Category": " <Floods> ",
    }
    parsed = parse_article(record, NOW)
    assert to_record(parsed) == {
        "id": "7",
        "title": "Dam fails",
        "body": "The dam broke at da…",
        "url": "https://a.example/1",
        "source": "Daily X",
        "language": "en",
        "published_at": PUBLISHED_AT.isoformat(),
        "meta": {"description": "Short", "Category": " <Floods> "},
    }


def test_field_mapping_overrides_synonyms():
    settings = Settings(field=("title=Kop", "labels=Rubriek", "source=text"))
    parsed = parse_article({"title": "a", "kop": "b", "rubriek": "c", "text": "d"}, NOW, settings)
    assert (parsed.title, parsed.body, parsed.source, parsed.meta["title"]) == ("b", "", "d", "a")
    assert get_labels(parsed, settings) == ["c"]
    with pytest.raises(NewsprismError, match="OURS=THEIRS"):
        Settings(field=("kop=title",))


def test_key_depends_on_id_source_and_url_and_revision_on_content():
    first = make_article("Dam fails", id="1", source="X", desk={"a": 1, "b": 2})
    later = make_article(
        "Dam fails", id="1", source="X", desk={"b": 2, "a": 1}, received_at=NOW + 9
    )
    edited = make_article("Dam fails", id="1", source="X", desk={"a": 2})
    assert first.key == later.key == edited.key != make_article("Dam fails", id="1", source="Y").key
    assert first.revision == later.revision != edited.revision


def test_missing_id_is_derived_from_url_or_content():
    url = "https://a.example/1"
    assert (
        make_article("a", url=url).id
        == make_article("b", url=url).id
        != make_article("a", url=url + "?u").id
    )
    assert make_article("a").id == make_article("a").id != make_article("b").id


def test_long_title_is_truncated_and_long_body_is_kept():
    parsed = make_article(
        "word " * 900, body=("<p>A sentence.</p>" + " " * 50) * 20_000 + "x" * 10_000
    )
    assert len(parsed.title) <= 1_000
    assert parsed.body == "A sentence.\n" * 20_000 + "x" * 10_000
    assert len(parsed.body) == 250_000


@pytest.mark.parametrize(
    ("length", "reason"),
    [(250_001, "250,001 characters, and the limit is 250,000"), (5_000_001, "than 5,000,000")],
)
def test_body_over_limit_is_rejected(length, reason):
    with pytest.raises(BadRecord, match=reason):
        make_article("Transcript", body="x" * length)


def test_derived_id_depends_on_first_20000_body_characters():
    body = "A sentence. " * 3000
    assert (
        make_article("Transcript", body=body).id
        == make_article("Transcript", body=body[:20_000]).id
    )


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (None, "no value"),
        (b'{"title": "secret\xff"}', "not UTF-8 at byte 17"),
        (b'{"title": secret}', "not valid JSON"),
        (b'["secret"]', "found an array"),
        (b'{"title": " <p></p>", "body": null}', "no title and no body"),
        (b'{"name": "secret"}', "--field"),
        (b'{"title": {"a": "secret"}}', "title must be text"),
        (b'{"title": "a", "id": "%s"}' % (b"secret" * 400), "id is longer"),
        (b'{"title": "a", "x": "%s"}' % (b"secret" * 50_000), "256 KB"),
        (b'{"title": "a", "x": %s}' % (b"9" * 5000), "digits"),
        (b'{"title": "a", "x": %s}' % (b"[" * 40 + b"]" * 40), "nested more than 32"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rejection_reason_does_not_quote_record_text(raw, reason):
    with pytest.raises(BadRecord, match=reason) as error:
        decode_article(raw, NOW)
    assert "secret" not in str(error.value)


def test_nan_surrogates_and_big_integers_are_normalised():
    raw = rb'{"id": "a\u0000", "title": "x\ud83d", "body": NaN, "n": [NaN, 1e999, %d], "\udc00": 1}'
    parsed = decode_article(raw % 2**70, NOW)
    assert (parsed.id, parsed.title, parsed.body) == ("a", "x\ufffd", "")
    assert parsed.meta == {"n": [None, None, str(2**70)], "\ufffd": 1}


texts = st.text(st.characters() | st.sampled_from("<>&;b\n\ud800\0"), max_size=20)
FIELDS = "id body text url source lang date time country source_country content from_feed meta x"
names = st.sampled_from(FIELDS.split())
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names | texts, inner, max_size=3),
    max_leaves=4,
)


@given(st.dictionaries(names, values), texts)
def test_any_record_is_rejected_or_round_trips(record, title):
    try:
        parsed = decode_article(json.dumps({"title": "a" + title} | record).encode(), NOW)
    except BadRecord:
        return
    for codec in (msgspec.json, msgspec.msgpack):
        assert codec.decode(codec.encode(parsed), type=Article) == parsed
    assert decode_article(msgspec.json.encode(to_record(parsed)), NOW) == parsed


def test_escaped_markup_round_trips():
    parsed = make_article(
        "Why &lt;b&gt; is not &#38;amp;", body="<p>a,</p><p>b &lt;p&gt;</p>", meta=1
    )
    assert (parsed.title, parsed.body) == ("Why <b> is not &amp;", "a,\nb <p>")
    assert parse_article(to_record(parsed), NOW) == parsed


@pytest.mark.parametrize(
    "date",
    [
        "2027-01-02T10:30:00+01:00",
        "20270102T093000Z",
        "20270102093000",
        "202701020930",
        "2027/1/2 9:30",
        "2027年1月2日 09:30",
        "02.01.2027 09:30",
        "Sat, 02 Jan 2027 04:30:00 EST",
        "Sáb, 02 Jan 2027 06:30:00 -0300",
        "mar, 2 ene 2027 15:00 GMT+5:30",
        "2 января 2027, 9:30",
        "January 2nd, 2027 at 9:30 a.m.",
        "1 Jan 27 9:30 PM -1200",
        "Sat, 02 Jan 2027 11:30:00 MESZ",
        "2. Januar 2027, 10:30 Uhr MEZ",
        "2027-01-02 10:30:00 Europe/Berlin",
        "2027-01-02T10:30:00+01:00[Europe/Paris]",
        "2027-01-02 06:30 America/Argentina/Buenos_Aires",
        "Jan. 2, 2027 4:30 a.m. ET",
        "02 Jan 2027 15:00:00 IST",
        "2 Jan 2027 10:30 (cet)",
        "Sat Jan 02 01:30:00 PST 2027",
        "Sat, 01/02/2027 - 09:30",
        "sam. 02/01/2027 09h30",
        "2.1.2027 klo 9.30",
        "2027년 1월 2일 오후 6:30 KST",
        "2027年1月2日 9時30分",
        "02-Jan-2027 09:30AM",
        "2 Jan 2027 3 PM +0530",
        PUBLISHED_AT.timestamp(),
        int(PUBLISHED_AT.timestamp() * 1000),
        46389 + 9.5 / 24,
    ],
)
def test_dates_are_converted_to_utc(date):
    assert make_article("a", date=date).published_at.isoformat() == PUBLISHED_AT.isoformat()


def test_date_order_and_timezone_settings_are_applied():
    with pytest.raises(BadRecord, match="01/02/2027 is ambiguous: give --date-order"):
        make_article("a", date="01/02/2027")
    assert make_article("a", date="01/13/2027").published_at.day == 13
    settings = Settings(date_order="month-first", timezone="Europe/Paris")
    record = {"title": "a", "date": "01/02/2027 10:30"}
    assert parse_article(record, NOW, settings).published_at == PUBLISHED_AT


def test_timezone_setting_disambiguates_its_abbreviation():
    record = {"title": "a", "date": "2027-01-02 17:30 CST"}
    assert (
        parse_article(record, NOW, Settings(timezone="Asia/Shanghai")).published_at == PUBLISHED_AT
    )


@pytest.mark.parametrize("name", ["GB", "uk", "GBR", "United Kingdom"])
def test_country_is_normalised_and_original_kept_in_meta(name):
    parsed = make_article("a", Country=name)
    assert (parsed.country, parsed.meta) == ("GB", {"Country": name})


def test_label_spellings_normalise_to_one_key():
    spellings = ["Sport", "sport.", "Ｓｐｏｒｔ", " SPORT。", "Sport\u200b", '"Sport"']
    assert set(map(normalize_label, spellings)) == {"sport"}
    assert len(set(map(normalize_label, ["C", "C++", "C#", ".NET", "NET", "1.5", "15", "."]))) == 8


@pytest.mark.parametrize("date", ["yesterday", "2027-02-30", "0001-01-01T00:00:00+05:00", [1], 7])
def test_unparseable_date_is_kept_in_meta(date):
    parsed = make_article("a", date=date)
    assert (parsed.published_at, parsed.meta) == (None, {"date": date})


@pytest.mark.parametrize("name", ["pt", "PT-br", "pt_BR", "por", "Portuguese", "português"])
def test_language_is_normalised_to_code(name):
    assert make_article("a", language=name).language == "pt"


def test_unknown_language_is_kept_in_meta():
    parsed = make_article("a", language="und")
    assert (parsed.language, parsed.meta) == (None, {"language": "und"})


@pytest.mark.parametrize(
    ("fields", "labels"),
    [
        ({}, None),
        ({"labels": []}, []),
        ({"Label": ""}, []),
        ({"label": 0}, ["0"]),
        ({"category": "economy, business and finance"}, ["economy, business and finance"]),
        ({"topic": "a；b"}, ["a", "b"]),
        ({"topic": " a; b|a "}, ["a", "b"]),
        ({"labels": "['a, b', \"c's\"]"}, ["a, b", "c's"]),
        ({"category": "x", "labels": ["a;b", 2.0, {"name": "c"}]}, ["a;b", "2", "c"]),
    ],
)
def test_label_formats_are_parsed(fields, labels):
    assert get_labels(make_article("a", **fields)) == labels

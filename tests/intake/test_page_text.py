"""Extraction, and the decision whether a page is the entry's article. All texts are invented."""

import pytest

from newsprism.errors import BadRecord
from newsprism.intake import parse_article, to_record
from newsprism.intake.page_text import add_page_text
from newsprism.text.web_pages import extract_page_text
from tests.intake.web_site import PARAGRAPHS, TEASER, TITLE, build_page
from tests.samples import NOW, make_article

PAYWALL = '<script type="application/ld+json">{"isAccessibleForFree": false%s}</script>'


def read_page(page, title=TITLE, teaser=TEASER, charset=None):
    content = page.encode() if isinstance(page, str) else page
    entry = make_article(title, body=teaser, from_feed=True)
    return add_page_text(entry, *extract_page_text(content, charset, 100_000))


@pytest.mark.parametrize("teaser", [TEASER, ""])
def test_page_text_replaces_teaser_and_survives_the_ingest_format(teaser):
    article = read_page(build_page(TEASER, *PARAGRAPHS), teaser=teaser)
    assert article.body.splitlines() == [TEASER, *PARAGRAPHS]
    assert (article.teaser, article.text_extent) == (teaser, "full")
    assert parse_article(to_record(article), NOW) == article


def test_teaser_that_the_page_lacks_stays_searchable():
    teaser = "Corriway insurers expect record claims."
    assert read_page(build_page(*PARAGRAPHS), teaser=teaser).body.splitlines()[0] == teaser


@pytest.mark.parametrize(
    "paragraphs",
    [
        ["We and our 812 partners use cookies to store information on your device. " * 6],
        ["Mit Ihrer Zustimmung nutzen wir Cookies und ähnliche Verfahren für Werbung. " * 6],
        ["이 사이트는 맞춤형 광고를 위해 쿠키를 사용합니다. 계속하려면 동의해 주세요. " * 8],
        ["Checking your browser. Enable JavaScript to continue, and wait for a few seconds."],
        [TEASER, "Subscribe now to read the rest of this story and all our other reporting."],
        ["Sorry, we could not find what you were looking for. Try the search box instead."],
        [TEASER],
        [],
    ],
)
def test_page_without_the_article_is_rejected(paragraphs):
    with pytest.raises(BadRecord):
        read_page(build_page(*paragraphs))


def test_article_about_cookies_is_accepted():
    title = "Zentavia fined over cookie banners"
    text = "The regulator fined Zentavia because its cookie banners made consent hard to refuse."
    assert read_page(build_page(text, title=title), title, "").body == text


def test_text_behind_a_paywall_is_not_read():
    head = PAYWALL % f', "@type": "NewsArticle", "articleBody": "{PARAGRAPHS[1] * 3}"'
    hidden = f'<span style="display: none">{PARAGRAPHS[1]}</span>'
    article = read_page(build_page(TEASER, PARAGRAPHS[0], hidden, head=head))
    assert PARAGRAPHS[0] in article.body and "Zentavia" not in article.body
    assert article.text_extent == "teaser"


@pytest.mark.parametrize(
    ("text", "encoding", "head", "charset"),
    [
        ("大坝周一凌晨溃决，下游四个村庄被淹。", "gb18030", "<meta charset=gb2312>", "iso-8859-1"),
        ("월요일 새벽 댐이 무너져 마을 네 곳이 물에 잠겼다.", "cp949", "", "euc-kr"),
        (
            "Плотина прорвалась в понедельник утром.",
            "cp1251",
            "<meta charset=windows-1251>",
            "utf-8",
        ),
        ("Der Damm brach früh, Dörfer wurden überflutet.", "utf-8", "", "iso-8859-1"),
    ],
)
def test_page_is_decoded(text, encoding, head, charset):
    page = build_page(text * 15, head=head).encode(encoding)
    assert read_page(page, text[:12], "", charset).body.endswith(text * 15)


@pytest.mark.parametrize(
    ("title", "body", "expected"),
    [
        (TITLE, "", "headline"),
        (TITLE, TEASER, "teaser"),
        (TITLE, TEASER * 20 + " […]", "teaser"),
        (TITLE, TEASER * 20, "full"),
        (TITLE, "大坝周一凌晨溃决。" * 40, "full"),
        ("", TEASER, "full"),
    ],
)
def test_extent_of_an_input_body_is_classified(title, body, expected):
    assert make_article(title, body=body).text_extent == expected

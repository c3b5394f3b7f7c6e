"""The payloads that Apprise's plugins send to each service."""

import html
import json
import logging
import re
import ssl
from io import BytesIO
from xml.etree import ElementTree

import pytest
import requests
import trustme
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from newsprism.errors import NewsprismError
from newsprism.notifier.destinations import create_destinations, send_document
from newsprism.notifier.messages import Message
from newsprism.rendering.alerts import markup
from newsprism.rendering.alerts.documents import Document, Span, make_line
from newsprism.settings import Settings
from newsprism.text.single_line import to_single_line
from tests.notifier.servers import run_receiver

LINK = "https://news.example/a?b=1&c=2"
SLACK = "https://hooks.slack.com/services/T0000/B0000/SECRET"
POWER_PLATFORM = "x.environment.api.powerplatform.com"
TEAMS_PATH = "powerautomate/automations/direct/workflows/a1/triggers/manual/paths/invoke"
TELEGRAM = "tgram://123456789:SECRET/-100200"
MARKUP = [
    *"\\`*_[]()<>#|~&!-+=.$:{}/ \n\"'1aЖ",
    *["&amp;", "&#64;all", "<b>", "http://x.example", "www.", "![a](b)", "1. ", ":fire:", "/stop"],
    *[
        "<!channel>",
        "<@U123>",
        "@here",
        "<at>boss@desk.example</at>",
        "{{DATE(",
        "!here>",
        "\u202e",
    ],
]
texts = st.lists(st.sampled_from(MARKUP), max_size=10).map(lambda parts: "".join(parts) + "x")
urls = texts.map(
    lambda text: "https://news.example/" + text.replace("\n", "").replace("\u202e", "")
)
examples = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)


def make_document(text="Dam fails", url=LINK, entries=1):
    """Return a document with `text` in every field that holds article or user text."""
    block = [
        make_line("subheading", Span(text, url)),
        make_line("text", text),
        make_line("item", text),
    ]
    return Document(text, [block] * entries)


def send_to_url(url, document):
    send_document(Settings(destination=[f"desk={url}"]), "desk", "test", document)


@pytest.fixture
def payloads(monkeypatch):
    """The JSON bodies of intercepted requests. No network connection is made."""
    bodies = []

    def record_request(session, request, **options):
        bodies.append(json.loads(request.body) | {"url": request.url})
        response = requests.Response()
        response.status_code, response.raw = 200, BytesIO(b"ok")
        return response

    monkeypatch.setattr(requests.Session, "send", record_request)
    return bodies


def assert_inert(rendered, text):
    """Assert that `rendered` has all of `text`, and no mention, link, emoji or command."""
    assert re.findall(r"[^\W_ˍˋ]", rendered) == re.findall(r"[^\W_]", text)
    assert not re.search(r"[@#]\w|://|\w\.[a-z]{2}|:\w+:\D|(^|\s)/\w|\{\{|<", rendered)


def assert_no_injected_markdown(body, text):
    blocks = MarkdownIt().enable(["strikethrough", "table"]).parse(body)
    inline = [token for block in blocks for token in block.children or ()]
    assert {block.tag for block in blocks} <= {"", "p", "h3"}
    assert [token.tag for token in inline if token.nesting == 1] == ["strong", "a"]
    assert {token.type for token in inline if not token.nesting} <= {"text", "softbreak"}
    for rendered in (token.content for token in inline if token.content):
        assert_inert(rendered, text)


@examples
@given(texts, urls)
def test_slack_escapes_text(payloads, text, url):
    send_to_url(SLACK, make_document(text, url))
    payload = payloads.pop()
    assert "attachments" not in payload and not payload["unfurl_links"]
    inert = "([^<>*_~`]+)"
    shape = rf"\*{inert}\*\n\*<https://news\.example/[^<>|@\s]*\|{inert}>\*\n{inert}\n• {inert}"
    for rendered in re.fullmatch(shape, payload["text"]).groups():
        assert_inert(html.unescape(rendered), text)


@examples
@given(texts, urls)
def test_telegram_escapes_text(payloads, text, url):
    send_to_url(TELEGRAM, make_document(text, url))
    payload = payloads.pop()
    root = ElementTree.fromstring(f"<root>{payload['text']}</root>")
    assert payload["parse_mode"] == "HTML"
    assert [element.tag for element in root.iter()] == ["root", "b", "b", "a"]
    assert_inert("".join(root.itertext()), text * 4)


@examples
@given(texts, urls)
def test_teams_escapes_text(payloads, text, url):
    send_to_url("workflow://flow.example/abc123/SECRET", make_document(text, url))
    card = payloads.pop()["attachments"][0]["content"]
    title, body = card["body"]
    assert "entities" not in card["msteams"]
    assert_inert(title["text"], text)
    assert_no_injected_markdown(body["text"], text)


@examples
@given(texts, urls)
def test_mattermost_escapes_text(payloads, text, url):
    send_to_url("mmosts://chat.example/SECRET", make_document(text, url))
    body = payloads.pop()["text"]
    assert_no_injected_markdown(body, text)
    assert not re.search(r"<|@\w|(?<!\\)\$", re.sub(r"\]\(\S+\)", "", body))


@examples
@given(texts, st.none() | texts | urls)
def test_markdown_and_html_escape_text(text, url):
    markdown = markup.render_markdown(make_document(text, url))
    blocks = MarkdownIt().enable(["strikethrough", "table"]).parse(markdown)
    inline = [token for block in blocks for token in block.children or ()]
    assert {block.tag for block in blocks} == {"", "h1", "h3", "p", "ul", "li"}
    assert {token.type for token in inline} <= {"text", "link_open", "link_close"}
    assert all(t.attrs["href"].startswith("http") for t in inline if t.type == "link_open")
    assert [token.content for token in inline if token.content] == [to_single_line(text)] * 4

    page = ElementTree.fromstring(
        re.search("<div.*</div>", markup.render_html(make_document(text, url)), re.S)[0]
    )
    assert {element.tag for element in page.iter()} <= {"div", "h1", "h3", "p", "a"}
    assert "".join(page.find("h3").itertext()) == to_single_line(text)


def test_ordinary_headline_is_not_altered(payloads):
    text = "“We won't go”: U.S. tech up 5% to $1.2bn at 10:30 (update 2) | AT&T and Ryanair's plan"
    send_to_url(SLACK, make_document(text))
    assert html.unescape(payloads[0]["text"]).startswith(f"*{text}*\n*<{LINK}|{text}>*\n")
    assert payloads[0]["url"] == SLACK and "icon_url" not in payloads[0]


@pytest.mark.parametrize("url", [SLACK, TELEGRAM, "mmosts://chat.example/SECRET"])
def test_long_message_is_split_between_entries(url):
    (destination,) = create_destinations(Settings(destination=[f"desk={url}"])).values()
    parts = destination.split(
        Message("id", "test", make_document("Плотина 🌊 " * 20, entries=40), {})
    )
    assert len(parts) > 5 and all(len(body.encode("utf-16-le")) <= 8000 for _, body in parts)
    assert sum(body.count("news.example") for _, body in parts) == 40
    assert all(body.count("news.example") == body.count("• ") for _, body in parts)


def test_email_has_html_and_plain_text_parts(mailbox):
    text = "Überflutung <b>jetzt</b>\r\nBcc: other@desk.example"
    send_to_url(mailbox.url, make_document(text, entries=150))
    (mail,) = mailbox.emails
    assert mail["Subject"] == "Überflutung <b>jetzt</b> Bcc: other@desk.example" and not mail["Bcc"]
    page = mail.get_body("html").get_content()
    assert page.count(f'href="{html.escape(LINK)}"') == 150 and "<b>" not in page
    assert "Überflutung <b>jetzt</b>" in mail.get_body("plain").get_content()
    send_to_url(f"{mailbox.url}&format=text", make_document())
    assert mailbox.emails[1].get_content().startswith(f"Dam fails {LINK}")

    mailbox.data_error = "554 SECRET is over quota"
    with pytest.raises(NewsprismError, match=r"^cannot send to desk: SMTP 554$"):
        send_to_url(mailbox.url, make_document())


def test_mattermost_payload_and_errors_omit_secrets(receiver, caplog):
    caplog.set_level(logging.DEBUG, "apprise")
    url = f"mmost://{receiver.address}/SECRET"
    send_to_url(url, make_document())
    (post,) = receiver.pop_posts()
    assert post["path"] == "/hooks/SECRET" and "type" not in post and f"]({LINK})" in post["text"]

    receiver.responses = [(404, {})]
    with pytest.raises(NewsprismError, match=r"^cannot send to desk: HTTP 404$"):
        send_to_url(url, make_document("It failed with error=500"))
    receiver.shutdown()
    receiver.server_close()
    with pytest.raises(NewsprismError, match=r"^cannot send to desk: no connection$"):
        send_to_url(url, make_document())
    assert "SECRET" not in caplog.text


@pytest.mark.parametrize(
    ("address", "service"),
    [
        (SLACK, "Slack"),
        (f"https://chat.example:8065/team/hooks/{'a1' * 13}", "Mattermost"),
        ("https://x.logic.azure.com/workflows/a1/triggers/manual/paths/invoke?sig=b2", "Teams"),
        (f"https://{POWER_PLATFORM}/{TEAMS_PATH}?sig=b2", "Teams"),
    ],
)
def test_native_webhook_urls_are_recognised(payloads, address, service):
    assert create_destinations(Settings(destination=[f"desk={address}"]))["desk"].service == service
    send_to_url(address, make_document())
    assert payloads[0]["url"].startswith(address.partition("?")[0])


def test_short_teams_url_gets_power_platform_path(payloads):
    send_to_url(f"workflow://{POWER_PLATFORM}/a1/b2", make_document())
    assert payloads[0]["url"].startswith(f"https://{POWER_PLATFORM}/{TEAMS_PATH}?")


def test_teams_requires_trusted_certificate(monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with run_receiver(context) as server:
        url = f"workflow://{server.address}/abc123/SECRET"
        with pytest.raises(NewsprismError, match=r"^cannot send to desk: no secure connection$"):
            send_to_url(url, make_document())
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
        send_to_url(url, make_document())
    (post,) = server.pop_posts()
    assert f"[Dam fails]({LINK})" in post["attachments"][0]["content"]["body"][1]["text"]


@pytest.mark.parametrize(
    "options",
    [
        {"webhook_url": "hooks.example/SECRET"},
        {"webhook_url": "file:///SECRET"},
        {"webhook_url": "http://a:b/SECRET"},
        {"destination": ["slack://SECRET/a/b?x=y"]},
        {"destination": ["desk=nosuchservice://SECRET"]},
        {"destination": ["desk=tgram://SECRET"]},
        {"destination": ["none=https://hooks.example/SECRET"]},
        {"destination": ["a=https://hooks.example/SECRET", "A=https://hooks.example/SECRET"]},
    ],
)
def test_invalid_destination_is_rejected_without_quoting_url(options, caplog):
    with pytest.raises(NewsprismError, match=r"webhook-url|destination") as raised:
        create_destinations(Settings(**options))
    assert "SECRET" not in f"{raised.value} {caplog.text}"

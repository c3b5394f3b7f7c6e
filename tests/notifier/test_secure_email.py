"""Email over TLS with a login, against a mail server on loopback."""

import ssl
from dataclasses import replace

import pytest
import trustme

from newsprism.errors import NewsprismError
from newsprism.notifier.destinations import send_test_message
from newsprism.settings import Settings
from tests.notifier.servers import run_mail_server

LOGIN = "desk:p%40ss%2Fword"


@pytest.fixture
def tls_context(tmp_path, monkeypatch):
    """Return a server context whose certificate authority this process trusts."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    return context


def build_destination(mailbox, login=LOGIN, mode="starttls"):
    return [f"desk={mailbox.url.replace('mailto://', f'mailtos://{login}@')}&mode={mode}"]


@pytest.mark.parametrize("mode", ["starttls", "ssl"])
def test_an_alert_is_sent_over_tls_after_a_login(harness, tls_context, mode):
    options = (
        {"tls_context": tls_context, "require_starttls": True}
        if mode == "starttls"
        else {"ssl_context": tls_context, "auth_require_tls": False}
    )
    with run_mail_server(**options) as mailbox:
        destination = build_destination(mailbox, mode=mode)
        harness.settings = replace(harness.settings, webhook_url=None, destination=destination)
        harness.run_notifier()
        harness.add_watch("Tesla")
        harness.publish("Tesla 上海 opens a plant")
        harness.run_notifier()
    (email,) = mailbox.emails
    assert mailbox.logins == [(b"desk", b"p@ss/word")]
    assert "Tesla 上海 opens a plant" in email.get_body(["html"]).get_content()


def test_a_wrong_password_is_reported_without_the_password(tls_context):
    with run_mail_server(tls_context=tls_context, require_starttls=True) as mailbox:
        settings = Settings(destination=build_destination(mailbox, "desk:wrong"))
        with pytest.raises(NewsprismError, match=r"^cannot send to desk: SMTP 535$"):
            send_test_message(settings, "desk")
    assert mailbox.emails == []


@pytest.mark.parametrize("offers_tls", [True, False])
def test_the_login_is_not_sent_without_a_trusted_certificate(offers_tls):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    options = {"tls_context": context if offers_tls else None, "auth_require_tls": False}
    with run_mail_server(**options) as mailbox:
        settings = Settings(destination=build_destination(mailbox))
        with pytest.raises(NewsprismError, match="no secure connection"):
            send_test_message(settings, "desk")
    assert mailbox.logins == mailbox.emails == []

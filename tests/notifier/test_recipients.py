"""Delivery to a destination that has several recipients."""

from dataclasses import replace

import pytest

from newsprism.notifier.timing import MAX_RETRY_DELAY, RECIPIENT_TIMEOUT
from newsprism.rendering.alerts.delivery import describe_delivery, is_failing

EDITOR, FAILING = "editor@desk.example", "absent@desk.example"


@pytest.fixture
def email_harness(harness, mailbox):
    """A harness with a watch on Tesla and two email recipients."""
    url = mailbox.url.replace(EDITOR, f"{FAILING}&cc={EDITOR}")
    harness.settings = replace(harness.settings, webhook_url=None, destination=[f"desk={url}"])
    harness.add_watch("Tesla")
    harness.run_notifier()
    return harness


def pop_emails(mailbox):
    """Return each new email's recipient, and the word that follows "Tesla" in its headline."""
    emails, mailbox.emails = mailbox.emails, []
    texts = [mail.get_body("html").get_content() for mail in emails]
    return [
        (mail["To"], word)
        for mail, text in zip(emails, texts, strict=True)
        for word in ("profit", "recall")
        if f"Tesla {word}" in text
    ]


def test_permanent_rejection_is_final_and_reported(email_harness, mailbox):
    mailbox.recipient_errors[FAILING] = "550 no such user"
    for word in ("profit", "recall"):
        email_harness.publish(f"Tesla {word}")
        email_harness.run_notifier(advance=MAX_RETRY_DELAY)
        assert pop_emails(mailbox) == [(EDITOR, word)]
    status = email_harness.get_status()
    assert status.waiting == {} and status.destinations[0].status == "failing"
    assert f"SMTP 550 for {FAILING}, not retried" in describe_delivery(
        status, email_harness.list_watches()[0]
    )

    mailbox.recipient_errors.clear()
    email_harness.publish("Tesla profit doubles")
    email_harness.run_notifier(advance=MAX_RETRY_DELAY)
    assert pop_emails(mailbox) == [(FAILING, "profit"), (EDITOR, "profit")]
    assert not is_failing(email_harness.get_status(), email_harness.list_watches()[0])


def test_temporary_rejection_is_retried_for_that_recipient_only(email_harness, mailbox):
    mailbox.recipient_errors[FAILING] = "451 try again"
    for word in ("profit", "recall"):
        email_harness.publish(f"Tesla {word}")
        email_harness.run_notifier(advance=MAX_RETRY_DELAY)
        assert pop_emails(mailbox) == [(EDITOR, word)]
    mailbox.recipient_errors.clear()
    email_harness.run_notifier(advance=MAX_RETRY_DELAY)
    assert pop_emails(mailbox) == [(FAILING, "profit"), (FAILING, "recall")]
    assert (
        email_harness.get_status().waiting == {}
        and email_harness.get_status().destinations[0].status == "ok"
    )


def test_recipient_retries_time_out(email_harness, mailbox):
    mailbox.recipient_errors[FAILING] = "451 try again"
    email_harness.publish("Tesla profit")
    email_harness.run_notifier()
    email_harness.run_notifier(advance=RECIPIENT_TIMEOUT + 1)
    assert pop_emails(mailbox) == [(EDITOR, "profit")] and email_harness.get_status().waiting == {}
    assert email_harness.list_watches()[0].delivery_error == f"SMTP 451 for {FAILING}, not retried"


def test_rejected_sender_loses_no_message(email_harness, mailbox):
    mailbox.sender_error = "550 sender is not allowed"
    email_harness.publish("Tesla profit")
    email_harness.run_notifier()
    mailbox.sender_error = None
    email_harness.run_notifier(advance=MAX_RETRY_DELAY)
    assert pop_emails(mailbox) == [(FAILING, "profit"), (EDITOR, "profit")]


def test_failing_chat_channel_causes_no_duplicate_in_another(harness):
    url = f"mmost://{harness.receiver.address}/token?channels=cars,news"
    harness.settings = replace(harness.settings, webhook_url=None, destination=[f"chat={url}"])
    harness.add_watch("Tesla")
    harness.run_notifier()
    harness.publish("Tesla profit")
    harness.receiver.responses = [(403, {})]
    assert [post["channel"] for post in harness.run_notifier()] == ["cars", "news"]
    assert [post["channel"] for post in harness.run_notifier(advance=MAX_RETRY_DELAY)] == ["cars"]

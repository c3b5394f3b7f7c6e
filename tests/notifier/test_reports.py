"""Client reports: their files and their schedules. The sample texts are model-written."""

import io
import subprocess
from dataclasses import replace
from datetime import UTC, datetime

from PIL import Image

from newsprism.usecases.digest_subjects import Subjects
from newsprism.usecases.reports.scheduling import schedule_report

MARKUP = '<img src="logo.png"> Tesla'


def test_a_pdf_has_every_script_and_keeps_markup_as_text(harness, invoke, tmp_path):
    harness.publish("Tesla 上海工厂 테슬라 🚗", "Tesla تفتح مصنعا")
    Image.new("CMYK", (900, 300)).save(logo := tmp_path / "logo.jpg")
    output_file = tmp_path / "report.pdf"
    options = "--logo", logo, "--commentary", MARKUP, "--out", output_file
    result = invoke("report", "--query", "Tesla", *options)
    assert result.exit_code == 0, result.output
    text = subprocess.check_output(["pdftotext", output_file, "-"], text=True)
    assert "上海工厂" in text and "테슬라" in text and MARKUP in text and "تفتح" in text
    assert "Compared with" not in text and "Unknown" in text


def test_an_invalid_logo_or_month_is_rejected(harness, invoke, tmp_path):
    harness.publish("Tesla opens a plant")
    Image.new("RGB", (90, 30)).save(image := io.BytesIO(), "PNG")
    (logo := tmp_path / "logo.png").write_bytes(image.getvalue()[:50])
    assert "intact PNG" in invoke("report", "--query", "Tesla", "--logo", logo).output
    assert "YYYY-MM" in invoke("report", "--query", "Tesla", "--month", "2027-13").output
    assert "needs a subject" in invoke("report").output


def test_a_monthly_report_is_emailed_once_as_a_pdf(harness, mailbox):
    destination = [f"desk={mailbox.url}"]
    harness.settings = replace(harness.settings, webhook_url=None, destination=destination)
    harness.run_notifier()
    harness.publish("Tesla opens a plant")
    month = f"{datetime.fromtimestamp(int(harness.now), UTC):%B %Y}"
    briefing = schedule_report(harness.database, "month", Subjects(queries=("Tesla",)))
    assert briefing.next_at.day == 1
    harness.run_notifier(briefing.next_at.timestamp() - harness.now + 1)
    harness.run_notifier(3600)
    (email,) = mailbox.emails
    assert email["Subject"] == f"Tesla: media report, {month}"
    (attachment,) = (part for part in email.walk() if part.get_filename())
    assert attachment.get_payload(decode=True).startswith(b"%PDF")


def test_a_weekly_report_covers_seven_days(harness_per_database):
    harness = harness_per_database
    harness.run_notifier()
    harness.add_watch("Tesla", destination="none")
    briefing = schedule_report(harness.database, "week", Subjects())
    harness.now = briefing.next_at.timestamp() + 1
    harness.publish("Tesla opens a plant", "Tesla hires", age=86_400)
    harness.publish("Tesla closes a plant", age=8 * 86_400)
    (post,) = harness.run_notifier()
    assert post["type"] == "report" and len(post["report"]["steps"]) == 7
    assert post["report"]["subjects"][0]["current"]["articles"] == 2

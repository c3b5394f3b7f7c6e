"""Scheduled reports. Each is a briefing whose issues are reports."""

from msgspec import structs

from newsprism.core.events import timestamp_to_datetime
from newsprism.errors import InvalidInput
from newsprism.storage.database import Database
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.usecases.briefings import Briefing, BriefingOptions, add_briefing
from newsprism.usecases.changes import begin_change
from newsprism.usecases.digest_subjects import Subjects, describe_subjects
from newsprism.usecases.reports.compilation import ReportRequest
from newsprism.usecases.reports.periods import get_completed_period
from newsprism.usecases.reports.subjects import resolve_report_subjects
from newsprism.usecases.selection import Selection

DEFAULT_NAMES = {"week": "Weekly report", "month": "Monthly report"}


def schedule_report(
    database: Database,
    every: str,
    subjects: Subjects,
    *,
    name: str | None = None,
    time: str | None = None,
    day: str | None = None,
    timezone: str | None = None,
    destination: str | None = None,
) -> Briefing:
    """Send a report `every` week on `day`, by default Monday, or on the first of every month."""
    if every not in DEFAULT_NAMES:
        raise InvalidInput(f"every must be week or month, not {every[:50]!r}")
    if day and every == "month":
        raise InvalidInput("day applies to a weekly report: a monthly one is sent on the first")
    with begin_change(database, "edit") as change:
        resolve_report_subjects(change.reader, subjects, Filter())
    options = BriefingOptions(
        **structs.asdict(subjects),
        times=(time,) if time else None,
        days=(day or "mon",) if every == "week" else None,
        timezone=timezone,
        destination=destination,
    )
    return add_briefing(database, name or DEFAULT_NAMES[every], options, report=every)


def describe_report(reader: Reader, briefing: Briefing) -> str:
    description = describe_subjects(reader, briefing.subjects)
    if not briefing.subjects:
        description = description.replace("All news", "the client and its rivals", 1)
    return f"Report on {description}"


def build_issue_request(briefing: Briefing, queued_at: float) -> ReportRequest:
    """Return the request for the last period that was due at `queued_at`, also after an outage."""
    assert briefing.report
    zone = briefing.schedule.get_zone()
    due_at = briefing.schedule.get_previous_time(timestamp_to_datetime(queued_at + 1))
    since, until = get_completed_period(briefing.report, due_at, zone)
    selection = Selection(Filter(since=since, until=until))
    return ReportRequest(subjects=briefing.subjects, selection=selection, zone=zone)

"""The dates, percentages and comparisons of a report, as text."""

from datetime import datetime, time, timedelta, tzinfo

from newsprism.rendering.alerts.documents import format_count, format_local_time
from newsprism.storage.queries.tones import ToneCounts
from newsprism.usecases.reports.results import Coverage, Report


def format_date_range(since: datetime, until: datetime, zone: tzinfo) -> str:
    """Return a period as in "March 2027" or "1 to 7 March 2027". `until` is exclusive."""
    first, end = since.astimezone(zone), until.astimezone(zone)
    if first.time() != time() or end.time() != time():
        bounds = (format_local_time(bound, zone, "%B %Y, %H:%M") for bound in (first, end))
        return " to ".join(bounds)
    last = end - timedelta(1)
    last_text = format_local_time(last, zone, "%B %Y")
    if (first.year, first.month) != (last.year, last.month):
        pattern = "%B" if first.year == last.year else "%B %Y"
        return f"{format_local_time(first, zone, pattern)} to {last_text}"
    if first.day == end.day == 1:
        return f"{first:%B %Y}"
    return last_text if first.day == last.day else f"{first.day} to {last_text}"


def format_step(report: Report, zone: tzinfo, index: int) -> str:
    step = report.steps[index]
    if report.unit != "hour":
        return format_date_range(step.since, step.until, zone)
    start = format_local_time(step.since, zone, "%B, %H:%M")
    return f"{start} to {step.until.astimezone(zone):%H:%M}"


def format_percent(fraction: float) -> str:
    """Return a whole percentage, which is 0% or 100% only if that is exact."""
    percent = round(100 * fraction)
    if 0 < fraction < 1 and percent in (0, 100):
        return ">99%" if percent else "<1%"
    return f"{percent}%"


def format_change(count: int, previous_count: int) -> str:
    if count == previous_count:
        return "unchanged"
    return f"{'up' if count > previous_count else 'down'} from {previous_count:,}"


def format_tone_share(tone: ToneCounts, label: str) -> str:
    """Return the percentage of the rated articles that have `label`, or a dash without any."""
    return format_percent(getattr(tone, label) / tone.total) if tone.total else "–"


def summarise_coverage(report: Report, coverage: Coverage) -> str:
    """Return the main figures of `coverage` as one line, for a message."""
    current, previous = coverage.current, coverage.previous
    parts = [format_count(current.articles, "article")]
    if previous:
        parts[0] += f" ({format_change(current.articles, previous.articles)})"
    if len(report.subjects) > 1:
        parts.append(f"{format_percent(current.share)} share of voice")
    if current.tone.total:
        parts.append(f"{current.tone.positive:,} positive, {current.tone.negative:,} negative")
    return f"{coverage.name}: {', '.join(parts)}"

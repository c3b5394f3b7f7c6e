"""Text descriptions of schedules and delivery status."""

from datetime import UTC, datetime, tzinfo

from newsprism.rendering.alerts.documents import format_count, format_list
from newsprism.settings.alerts import NO_DESTINATION
from newsprism.storage.alerts.watches import Watch
from newsprism.usecases.briefings import Briefing
from newsprism.usecases.destinations import DeliveryStatus, format_destination
from newsprism.usecases.schedules import DAY_NAMES, DAYS, Schedule


def describe_schedule(schedule: Schedule) -> str:
    names = format_list(DAY_NAMES[DAYS.index(day)] for day in schedule.days)
    days = {DAYS: "Every day", DAYS[:5]: "Monday to Friday"}.get(schedule.days, names)
    if schedule.day_of_month:
        days = f"Day {schedule.day_of_month} of every month"
    return f"{days} at {format_list(schedule.times)}, {schedule.timezone}"


def describe_delivery(status: DeliveryStatus, owner: Watch | Briefing, zone: tzinfo = UTC) -> str:
    """Return the destination, backlog, errors and last and next delivery of `owner`.

    Times are in `zone` for a watch, and in its schedule's zone for a briefing.
    """
    if isinstance(owner, Briefing):
        zone = owner.schedule.get_zone()
    elif owner.problem or owner.muted:
        return f"No alerts are sent: {owner.problem or 'its topic is muted'}."
    if owner.destination == NO_DESTINATION:
        return "Nothing is sent."
    destination = status.find_destination(owner.destination)
    if destination is None:
        name = f" called {owner.destination}" if owner.destination else ""
        scope = " for this project" if status.is_restricted else ""
        sentences = [f"Nothing is sent, because no destination{name} is set up{scope}."]
    elif destination.status in ("ok", "untried"):
        sentences = [f"Goes to {format_destination(destination.name, destination.service)}."]
    else:
        sentences = [destination.summary]
    ids = owner.ids if isinstance(owner, Watch) else [owner.id]
    if count := sum(status.waiting.get(id, 0) for id in ids):
        items = format_count(count, "match", "matches") if isinstance(owner, Watch) else "One issue"
        sentences.append(f"{items} {'is' if count == 1 else 'are'} waiting.")
    if owner.problem:
        sentences.append(f"A subject is left out: {owner.problem}.")
    if owner.delivery_error and owner.delivery_error not in sentences[0]:
        sentences.append(f"Its last message failed: {owner.delivery_error}.")
    sentences.append(f"Last delivery: {_format_time(owner.delivered_at, zone) or 'none yet'}.")
    if destination and destination.status != "stopped":
        next_at = owner.next_at if isinstance(owner, Briefing) else None
        if count:
            next_at = destination.retry_at or status.next_at.get(owner.id)
        fallback = "due now" if count else "at the next match"
        sentences.append(f"Next: {_format_time(next_at, zone) or fallback}.")
    return " ".join(sentences)


def is_failing(status: DeliveryStatus, owner: Watch | Briefing) -> bool:
    """Return whether `owner` or its destination has an error."""
    destination = status.find_destination(owner.destination)
    has_failed = destination is not None and destination.status == "failing"
    return bool(owner.problem or owner.delivery_error or has_failed)


def _format_time(time: datetime | None, zone: tzinfo) -> str | None:
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M %Z}" if time else None

"""Use cases for briefings: digests that are sent on a schedule."""

import time
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, structs

from newsprism.core.access import DEFAULT_PROJECT
from newsprism.core.events import compute_digest, timestamp_to_datetime
from newsprism.errors import Conflict, InvalidInput, NotFound
from newsprism.storage.alerts import briefings as storage
from newsprism.storage.alerts.outbox import reset_progress
from newsprism.storage.database import Database
from newsprism.storage.queries.reader import Reader
from newsprism.storage.statements import AnyRow
from newsprism.text.single_line import to_single_line
from newsprism.usecases.changes import begin_change
from newsprism.usecases.destinations import resolve_destination
from newsprism.usecases.digest_subjects import Subjects, find_subject_error, validate_subjects
from newsprism.usecases.digests import DEFAULT_STORY_LIMIT
from newsprism.usecases.schedules import Schedule
from newsprism.usecases.watches import list_watches, validate_name

MAX_BRIEFINGS = 100  # Per project.
MAX_STORIES = 100  # Per subject.


class Briefing(Struct, kw_only=True):
    id: str
    name: str
    subjects: Subjects  # Watches and topics are stored by id.
    schedule: Schedule
    stories: int  # The story limit per subject.
    destination: str | None  # None selects the default destination.
    next_at: datetime
    delivered_at: datetime | None = None
    delivery_error: str | None = None  # The error of the last issue, for any recipient.
    problem: str | None = None  # The error of a subject that is no longer valid.
    project: str = DEFAULT_PROJECT
    report: str | None = None  # "week" or "month" if its issues are client reports.


class BriefingOptions(Struct, kw_only=True):
    """None selects the default for a new briefing, and the current value for an update."""

    watches: tuple[str, ...] | None = None
    queries: tuple[str, ...] | None = None
    topics: tuple[str, ...] | None = None
    sections: tuple[str, ...] | None = None
    languages: tuple[str, ...] | None = None
    sources: tuple[str, ...] | None = None
    countries: tuple[str, ...] | None = None
    story_ids: tuple[str, ...] | None = None
    entities: tuple[str, ...] | None = None
    tones: tuple[str, ...] | None = None
    copies: bool | None = None
    times: tuple[str, ...] | None = None
    days: tuple[str, ...] | None = None
    timezone: str | None = None
    stories: int | None = None
    destination: str | None = None  # An empty name selects the default destination.


class BriefingNotFoundError(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(f"no briefing has the id or name {name}")
        self.name = name


class BriefingExistsError(Conflict):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"briefing {name} already exists: choose another name, or change it on the Digest "
            "page, with `briefings change` or with PATCH"
        )
        self.name = name


def list_briefings(reader: Reader) -> list[Briefing]:
    """Return the briefings of `reader.project`, sorted by name."""
    rows = storage.read_briefing_rows(reader.connection, reader.project)
    if briefings := list(map(_decode_briefing, rows)):
        watches = list_watches(reader)
        for briefing in briefings:
            briefing.problem = find_subject_error(reader, briefing.subjects, watches)
    return sorted(briefings, key=lambda briefing: briefing.name.casefold())


def list_all_briefings(reader: Reader) -> list[Briefing]:
    """Return the briefings of every project without their `problem`, for the notifier."""
    briefings = map(_decode_briefing, storage.read_briefing_rows(reader.connection, None))
    return sorted(briefings, key=lambda briefing: briefing.name.casefold())


def get_briefing(reader: Reader, id_or_name: str) -> Briefing:
    name = to_single_line(id_or_name)
    for briefing in list_briefings(reader):
        if name.casefold() in (briefing.id, briefing.name.casefold()):
            return briefing
    raise BriefingNotFoundError(name)


def add_briefing(
    database: Database, name: str, options: BriefingOptions, report: str | None = None
) -> Briefing:
    """Create and return a briefing. With `report`, it sends the report of each week or month.

    Return an identical briefing unchanged, or raise `BriefingExistsError` if `name` is in use.
    """
    if not (name := validate_name(name)):
        raise InvalidInput("a briefing requires a name")
    with begin_change(database, "edit") as change:
        connection, reader, project = change.connection, change.reader, change.project
        scope = () if project == DEFAULT_PROJECT else (project,)
        id = compute_digest("briefing", name.casefold(), *scope)[:12]
        values: dict[str, Any] = {"stories": DEFAULT_STORY_LIMIT, "destination": None}
        schedule = Schedule(day_of_month=1) if report == "month" else Schedule()
        values |= _validate_options(reader, options, Subjects(), schedule) | {"report": report}
        rows = {row.id: row._asdict() for row in storage.read_briefing_rows(connection, project)}
        if id not in rows:
            if len(rows) >= MAX_BRIEFINGS:
                raise InvalidInput(
                    f"at most {MAX_BRIEFINGS} briefings are allowed: remove one first"
                )
            storage.insert_briefing(
                connection, id=id, name=name, project=project, scheduled_at=time.time(), **values
            )
            change.record(f"added the briefing {name}")
        elif not values.items() <= _normalise_row(rows[id]).items():
            raise BriefingExistsError(rows[id]["name"])
        return get_briefing(reader, id)


def update_briefing(database: Database, id_or_name: str, options: BriefingOptions) -> Briefing:
    """Apply `options`, and return the briefing. The next issue continues from the last one."""
    with begin_change(database, "edit") as change:
        connection, reader = change.connection, change.reader
        briefing = get_briefing(reader, id_or_name)
        values = _validate_options(reader, options, briefing.subjects, briefing.schedule)
        if values["schedule"] != _encode_json(briefing.schedule):
            values["scheduled_at"] = time.time()
        if values.get("destination", briefing.destination) != briefing.destination:
            values["delivery_error"] = None
            reset_progress(connection, briefing.id)
        storage.update_briefing_row(connection, briefing.id, **values)
        change.record(f"changed the briefing {briefing.name}")
        return get_briefing(reader, briefing.id)


def remove_briefing(database: Database, id_or_name: str) -> Briefing:
    with begin_change(database, "edit") as change:
        briefing = get_briefing(change.reader, id_or_name)
        storage.delete_briefing(change.connection, briefing.id)
        change.record(f"removed the briefing {briefing.name}")
    return briefing


def _validate_options(
    reader: Reader, options: BriefingOptions, subjects: Subjects, schedule: Schedule
) -> dict[str, Any]:
    """Return the column values that result from applying `options` to `subjects` and `schedule`."""
    changes = {key: value for key, value in structs.asdict(options).items() if value is not None}
    if options.days and schedule.day_of_month:
        raise InvalidInput("a monthly report is sent on the first, so days cannot be given")
    if not options.timezone:
        changes.pop("timezone", None)
    # Unchanged subjects are not validated, so a briefing with an invalid one stays editable.
    if fields := {key: changes.pop(key) for key in Subjects.__struct_fields__ if key in changes}:
        subjects = validate_subjects(reader, structs.replace(subjects, **fields))
    fields = {key: changes.pop(key, value) for key, value in structs.asdict(schedule).items()}
    if options.stories is not None and not 1 <= options.stories <= MAX_STORIES:
        raise InvalidInput(f"story limit must be from 1 to {MAX_STORIES}, not {options.stories}")
    if options.destination is not None:
        changes["destination"] = resolve_destination(reader, options.destination)
    changes["schedule"] = _encode_json(Schedule(**fields))
    return changes | {"subjects": _encode_json(subjects)}


def _normalise_row(row: dict[str, Any]) -> dict[str, Any]:
    """Return `row` with the defaults of the `Subjects` fields that its stored JSON lacks."""
    return row | {"subjects": _encode_json(msgspec.json.decode(row["subjects"], type=Subjects))}


def _decode_briefing(row: AnyRow) -> Briefing:
    schedule = msgspec.json.decode(row.schedule, type=Schedule)
    return Briefing(
        id=row.id,
        name=row.name,
        subjects=msgspec.json.decode(row.subjects, type=Subjects),
        schedule=schedule,
        stories=row.stories,
        destination=row.destination,
        next_at=schedule.get_next_time(timestamp_to_datetime(row.scheduled_at)),
        delivered_at=row.delivered_at and timestamp_to_datetime(row.delivered_at),
        delivery_error=row.delivery_error,
        project=row.project,
        report=row.report,
    )


def _encode_json(value: Struct) -> str:
    return msgspec.json.encode(value).decode()

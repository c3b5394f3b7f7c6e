"""Use cases for the draft of a briefing's next issue: preview, edit and send it."""

import time
from datetime import datetime

from msgspec import Struct, structs

from newsprism.core.access import require_permission
from newsprism.core.events import compute_digest, timestamp_to_datetime
from newsprism.errors import Conflict, InvalidInput, NotFound
from newsprism.storage.alerts import briefings as storage
from newsprism.storage.alerts.briefings import Issue, IssueEdits
from newsprism.storage.alerts.outbox import list_messages
from newsprism.storage.database import Database
from newsprism.storage.queries.reader import Reader
from newsprism.text.representatives import ENGLISH
from newsprism.text.single_line import to_single_line
from newsprism.usecases.briefing_issues import (
    compile_issue,
    get_next_period,
    resolve_edits,
    resolve_ids,
)
from newsprism.usecases.briefings import MAX_STORIES, Briefing, get_briefing
from newsprism.usecases.changes import begin_change
from newsprism.usecases.destinations import get_delivery_status
from newsprism.usecases.digest_subjects import MAX_SUBJECTS
from newsprism.usecases.digests import Digest, Entry, NewTopic
from newsprism.usecases.reported_articles import Translate

MAX_COMMENT_CHARS = 2000
MAX_MARKED_STORIES = 500  # pinned and dropped together
MAX_ORDERED_STORIES = MAX_SUBJECTS * MAX_STORIES + MAX_MARKED_STORIES


class Draft(Struct):
    briefing: Briefing
    issue: str  # Identifies the issue. It changes when the issue is sent.
    up_to: int  # The number of the last article that the preview covers.
    digest: Digest
    edits: IssueEdits
    dropped_stories: list[Entry]
    dropped_topics: list[NewTopic]
    replaces_scheduled: bool  # Whether sending now cancels the issue at `briefing.next_at`.


class DraftChanges(Struct, kw_only=True):
    """Story ids; `drop` and `reset` also take those of new topics. None keeps a value."""

    drop: tuple[str, ...] = ()
    pin: tuple[str, ...] = ()
    reset: tuple[str, ...] = ()  # Undo a drop or a pin.
    order: tuple[str, ...] | None = None
    comment: str | None = None
    issue: str | None = None  # `Draft.issue`, so that a later issue is never changed instead.


def show_draft(
    reader: Reader,
    id_or_name: str,
    translate: Translate | None = None,
    language: str = ENGLISH,
    now: float | None = None,
) -> Draft:
    """Return the next issue as it would be sent at `now`."""
    require_permission("read")
    briefing, now = _get_digest_briefing(reader, id_or_name), now or time.time()
    period = get_next_period(reader, briefing, now)
    edits, sent_ids = storage.read_draft(reader.connection, briefing.id)
    issue = Issue(period, resolve_edits(reader, edits), sent_ids)
    digest, dropped = compile_issue(reader, briefing, issue, translate, language)
    return Draft(
        briefing=briefing,
        issue=_get_issue_id(reader, briefing),
        up_to=period.up_to_number,
        digest=digest,
        edits=issue.edits,
        dropped_stories=[item for item in dropped if isinstance(item, Entry)],
        dropped_topics=[item for item in dropped if isinstance(item, NewTopic)],
        replaces_scheduled=_replaces_scheduled(briefing, timestamp_to_datetime(now)),
    )


def edit_draft(database: Database, id_or_name: str, changes: DraftChanges) -> IssueEdits:
    """Apply `changes` to the next issue, and return all of its edits."""
    with begin_change(database, "edit") as change:
        reader = change.reader
        briefing = _get_unsent_briefing(reader, id_or_name, changes.issue)
        stored = resolve_edits(reader, storage.read_draft(change.connection, briefing.id)[0])
        edits = _apply_changes(reader, stored, changes)
        if edits != stored:
            now = timestamp_to_datetime(time.time())
            edits = structs.replace(edits, author=change.author, edited_at=now)
            storage.write_draft(change.connection, briefing.id, edits)
            change.record(f"edited the next issue of the briefing {briefing.name}")
        return edits


def discard_draft(database: Database, id_or_name: str) -> Briefing:
    """Remove all edits of the next issue."""
    with begin_change(database, "edit") as change:
        briefing = _get_digest_briefing(change.reader, id_or_name)
        storage.write_draft(change.connection, briefing.id, IssueEdits())
        change.record(f"discarded the edits of the briefing {briefing.name}")
        return briefing


def send_draft(
    database: Database,
    id_or_name: str,
    issue: str | None = None,
    up_to: int | None = None,
    now: float | None = None,
) -> Briefing:
    """Queue the next issue with its edits. Articles after `up_to` go into the issue after it.

    Raise `Conflict` if `issue` has been sent, or if there is nothing to send or no destination.
    """
    with begin_change(database, "edit") as change:
        connection, reader, now = change.connection, change.reader, now or time.time()
        briefing = _get_unsent_briefing(reader, id_or_name, issue)
        _check_deliverable(reader, briefing)
        period = get_next_period(reader, briefing, now)
        if up_to is not None:
            period.up_to_number = max(min(up_to, period.up_to_number), period.after_number or 0)
        edits, _ = storage.read_draft(connection, briefing.id)
        if period.up_to_number == period.after_number and not edits.comment:
            raise Conflict(f"no article has arrived since the last issue of {briefing.name}")
        storage.insert_issue(connection, briefing.id, period)
        # The schedule continues after the replaced time, or else with `briefing.next_at`.
        is_replaced = _replaces_scheduled(briefing, timestamp_to_datetime(now))
        previous_at = briefing.schedule.get_previous_time(briefing.next_at)
        scheduled_at = max(now, (briefing.next_at if is_replaced else previous_at).timestamp())
        storage.update_briefing_row(connection, briefing.id, scheduled_at=scheduled_at)
        change.record(f"sent an issue of the briefing {briefing.name}")
        return get_briefing(reader, briefing.id)


def _replaces_scheduled(briefing: Briefing, now: datetime) -> bool:
    """Return whether `now` is nearer to the next scheduled time than to the one before it."""
    return briefing.next_at - now < now - briefing.schedule.get_previous_time(briefing.next_at)


def _get_issue_id(reader: Reader, briefing: Briefing) -> str:
    return compute_digest(briefing.id, repr(storage.read_period(reader.connection, briefing.id)))


def _get_unsent_briefing(reader: Reader, id_or_name: str, issue: str | None) -> Briefing:
    briefing = get_briefing(reader, id_or_name)
    if issue is not None and issue != _get_issue_id(reader, briefing):
        raise Conflict(f"this issue of {briefing.name} has already been sent: open the next one")
    return briefing


def _check_deliverable(reader: Reader, briefing: Briefing) -> None:
    if get_delivery_status(reader).find_destination(briefing.destination) is None:
        raise Conflict(f"the briefing {briefing.name} has no destination: select one first")
    for message in list_messages(reader.connection):
        if message.briefing == briefing.id and message.delivered_at is None:
            raise Conflict(f"the last issue of {briefing.name} is still waiting for delivery")


def _apply_changes(reader: Reader, edits: IssueEdits, changes: DraftChanges) -> IssueEdits:
    groups = changes.drop, changes.pin, changes.reset, changes.order or ()
    if (count := max(map(len, groups))) > MAX_ORDERED_STORIES:
        raise InvalidInput(f"a list allows at most {MAX_ORDERED_STORIES:,} ids, not {count:,}")
    requested_ids = {to_single_line(id) for ids in groups for id in ids}
    current_ids = resolve_ids(reader, requested_ids)
    if missing_ids := requested_ids - current_ids.keys():
        raise NotFound(f"no story or topic has the id {min(missing_ids)[:100]}")
    drop, pin, reset, order = (
        tuple(dict.fromkeys(current_ids[to_single_line(id)] for id in ids)) for ids in groups
    )
    if both := set(drop) & set(pin):
        raise InvalidInput(f"the story {min(both)} is in both drop and pin")
    changed_ids = {*drop, *pin, *reset}
    dropped = (*(id for id in edits.dropped if id not in changed_ids), *drop)
    pinned = (*(id for id in edits.pinned if id not in changed_ids), *pin)
    if len(dropped) + len(pinned) > MAX_MARKED_STORIES:
        raise InvalidInput(f"an issue allows at most {MAX_MARKED_STORIES} drops and pins")
    return structs.replace(
        edits,
        dropped=dropped,
        pinned=pinned,
        order=edits.order if changes.order is None else order,
        comment=edits.comment if changes.comment is None else _validate_comment(changes.comment),
    )


def _validate_comment(text: str) -> str:
    """Return `text` with one paragraph per line, and without blank lines."""
    comment = "\n".join(filter(None, map(to_single_line, text.splitlines())))
    if len(comment) > MAX_COMMENT_CHARS:
        raise InvalidInput(
            f"comment must have at most {MAX_COMMENT_CHARS:,} characters, not {len(comment):,}"
        )
    return comment


def _get_digest_briefing(reader: Reader, id_or_name: str) -> Briefing:
    if (briefing := get_briefing(reader, id_or_name)).report:
        raise InvalidInput(f"{briefing.name} is a scheduled report, which has no draft")
    return briefing

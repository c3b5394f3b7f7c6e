"""The `briefings` table."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
from sqlalchemy import Connection, delete, select, update

from newsprism.storage.alerts.outbox import insert_message
from newsprism.storage.schema.watches import briefings, messages
from newsprism.storage.statements import AnyRow

MAX_SENT_STORIES = 500  # The stories of the last issue are kept even if there are more.


class CoveredPeriod(msgspec.Struct):
    """The articles of one issue: those that arrived after the previous issue."""

    since: float
    until: float
    after_number: int | None  # None for the first issue, which is bounded by `since` alone.
    up_to_number: int


class IssueEdits(msgspec.Struct):
    """An editor's changes to one issue. They hold ids, and no text of any article."""

    dropped: tuple[str, ...] = ()  # Stories and new topics.
    pinned: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    comment: str = ""
    author: str | None = None  # The last editor; None for the operator.
    edited_at: datetime | None = None  # None if the issue is unedited.


class Issue(msgspec.Struct):
    """The inputs of one issue, which are the same for every attempt to deliver it."""

    period: CoveredPeriod
    edits: IssueEdits
    sent_ids: list[str]  # The stories of earlier issues.


def read_briefing_rows(connection: Connection, project: str | None) -> Sequence[AnyRow]:
    """Return the briefings of `project` or, if it is None, of all projects."""
    query = select(briefings)
    return connection.execute(query if project is None else query.filter_by(project=project)).all()


def insert_briefing(connection: Connection, **values: object) -> None:
    connection.execute(briefings.insert(), values)


def update_briefing_row(connection: Connection, id: str, **values: object) -> None:
    connection.execute(update(briefings).where(briefings.c.id == id).values(values))


def delete_briefing(connection: Connection, id: str) -> None:
    connection.execute(delete(messages).where(messages.c.briefing == id))
    connection.execute(delete(briefings).where(briefings.c.id == id))


def read_period(connection: Connection, id: str) -> CoveredPeriod | None:
    """Return the period of the briefing's latest issue, or None before the first."""
    encoded = connection.scalar(select(briefings.c.period).where(briefings.c.id == id))
    return msgspec.json.decode(encoded, type=CoveredPeriod) if encoded else None


def read_draft(connection: Connection, id: str) -> tuple[IssueEdits, list[str]]:
    """Return the edits of the briefing's next issue, and the ids of its delivered stories."""
    query = select(briefings.c.draft, briefings.c.sent_stories).where(briefings.c.id == id)
    draft, sent_stories = connection.execute(query).first() or (None, None)
    edits = msgspec.json.decode(draft or "{}", type=IssueEdits)
    return edits, msgspec.json.decode(sent_stories or "[]", type=list[str])


def write_draft(connection: Connection, id: str, edits: IssueEdits) -> None:
    update_briefing_row(connection, id, draft=msgspec.json.encode(edits).decode())


def read_issue(connection: Connection, id: str) -> Issue:
    """Return the briefing's latest issue. One that format 2 queued has only a period."""
    if encoded := connection.scalar(select(briefings.c.issue).where(briefings.c.id == id)):
        return msgspec.json.decode(encoded, type=Issue)
    period = read_period(connection, id)
    assert period
    return Issue(period, IssueEdits(), [])


def insert_issue(connection: Connection, id: str, period: CoveredPeriod) -> None:
    """Queue the briefing's issue for `period`, and move the draft's edits to it.

    Only the latest issue is stored, so pending retries of the previous one are cancelled.
    """
    issue = Issue(period, *read_draft(connection, id))
    update_briefing_row(
        connection,
        id,
        scheduled_at=period.until,
        period=msgspec.json.encode(period).decode(),
        issue=msgspec.json.encode(issue).decode(),
        draft=None,
    )
    connection.execute(delete(messages).where(messages.c.briefing == id))
    insert_message(connection, briefing=id)


def record_sent_stories(connection: Connection, id: str, story_ids: Sequence[str]) -> None:
    """Record that an issue with `story_ids` has been delivered."""
    ids = list(dict.fromkeys([*story_ids, *read_draft(connection, id)[1]]))
    encoded = msgspec.json.encode(ids[: max(MAX_SENT_STORIES, len(story_ids))]).decode()
    update_briefing_row(connection, id, sent_stories=encoded)

"""Endpoints for the draft of a briefing's next issue."""

from pydantic import Field

from newsprism.console.api.endpoints import Body, Endpoints
from newsprism.console.digests import read_draft
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.storage.alerts.briefings import IssueEdits
from newsprism.usecases import briefing_drafts as usecases
from newsprism.usecases.briefing_drafts import Draft, DraftChanges
from newsprism.usecases.briefings import Briefing

api = Endpoints("Editing a briefing")

ISSUE_DESCRIPTION = "The draft's issue. The response is 409 if that issue has been sent"


class DraftChangesBody(Body):
    drop: tuple[str, ...] = Field((), description="Ids of stories or new topics to leave out")
    pin: tuple[str, ...] = Field((), description="Ids of stories to keep first")
    reset: tuple[str, ...] = Field((), description="Ids whose drop or pin is undone")
    order: tuple[str, ...] | None = Field(None, description="Story ids; unlisted stories follow")
    comment: str | None = None
    issue: str | None = Field(None, description=ISSUE_DESCRIPTION)


class SendOptions(Body):
    issue: str = Field(description=ISSUE_DESCRIPTION)
    up_to: int | None = Field(None, ge=0, description="The draft's up_to; later articles wait")


@api("GET", "/briefings/{id}/draft")
@requires("read")
def show_draft(backend: Backend, id: str) -> Draft:
    """Return a briefing's next issue as it would be sent now, with its edits."""
    with backend.read() as reader:
        return read_draft(backend, reader, id)


@api("PATCH", "/briefings/{id}/draft")
@requires("edit")
def edit_draft(backend: Backend, id: str, body: DraftChangesBody) -> IssueEdits:
    """Drop, pin or reorder stories of the next issue, or set its comment."""
    changes = DraftChanges(**body.model_dump())
    return usecases.edit_draft(backend.readable_state.database, id, changes)


@api("DELETE", "/briefings/{id}/draft")
@requires("edit")
def discard_draft(backend: Backend, id: str) -> Briefing:
    """Remove all edits of the next issue."""
    return usecases.discard_draft(backend.readable_state.database, id)


@api("POST", "/briefings/{id}/send")
@requires("edit")
def send_draft(backend: Backend, id: str, body: SendOptions) -> Briefing:
    """Queue the next issue with its edits, for delivery now."""
    return usecases.send_draft(backend.readable_state.database, id, body.issue, body.up_to)

"""The page on which a briefing's next issue is edited and sent."""

from itertools import pairwise
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Request, Response

from newsprism.console.digests import read_draft
from newsprism.console.pages.responses import Text, Texts, redirect, render_page
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.rendering.alerts.delivery import describe_delivery, is_failing
from newsprism.usecases import briefing_drafts as usecases
from newsprism.usecases.briefing_drafts import MAX_COMMENT_CHARS, DraftChanges
from newsprism.usecases.destinations import get_delivery_status

router = APIRouter()

LongText = Annotated[str, Form(max_length=200_000)]


@router.get("/briefings/{id}/draft")
@requires("read")
def show_draft(request: Request, backend: Backend, id: str) -> Response:
    with backend.read() as reader:
        draft, status = read_draft(backend, reader, id), get_delivery_status(reader)
        return render_page(
            request,
            reader,
            "draft.html",
            draft=draft,
            zone=draft.briefing.schedule.get_zone(),
            delivery=describe_delivery(status, draft.briefing),
            is_failing=is_failing(status, draft.briefing),
            max_comment_chars=MAX_COMMENT_CHARS,
        )


@router.post("/briefings/{id}/draft")
@requires("edit")
def edit_draft(
    backend: Backend,
    id: str,
    issue: Text = "",
    drop: Texts = (),
    pin: Texts = (),
    reset: Texts = (),
    swap: Text = "",
    displayed: LongText = "",
    comment: LongText = "",
    displayed_comment: LongText = "",
    send_up_to: Annotated[int | None, Form(ge=0)] = None,
) -> Response:
    """Apply the pressed button. `swap` has two of the space-separated ids in `displayed`."""
    database, pair = backend.readable_state.database, swap.split()
    swapped = dict(zip(pair, reversed(pair), strict=True))
    changes = DraftChanges(
        drop=drop,
        pin=pin,
        reset=reset,
        order=tuple(swapped.get(story, story) for story in displayed.split()) if pair else None,
        # An untouched field must not overwrite a comment that was saved meanwhile.
        comment=None if comment.splitlines() == displayed_comment.splitlines() else comment,
        issue=issue,
    )
    usecases.edit_draft(database, id, changes)
    if send_up_to is not None:
        usecases.send_draft(database, id, issue, send_up_to)
        return redirect("/digest", done="issue-sent")
    neighbour_ids = [first for first, second in pairwise(displayed.split()) if second in drop]
    if target_ids := [*pair, *pin, *reset, *neighbour_ids]:
        return redirect(f"{_get_draft_path(id)}#item-{quote(target_ids[0], safe='')}")
    return redirect(_get_draft_path(id), done="saved")


@router.post("/briefings/{id}/draft/discard")
@requires("edit")
def discard_draft(backend: Backend, id: str) -> Response:
    usecases.discard_draft(backend.readable_state.database, id)
    return redirect(_get_draft_path(id))


def _get_draft_path(id: str) -> str:
    return f"/briefings/{quote(id, safe='')}/draft"

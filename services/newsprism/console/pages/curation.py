"""The forms that curate topics and correct labels, and the history of decisions."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from newsprism.console.api.curation import TopicAction
from newsprism.console.backend import ConsoleBackend
from newsprism.console.pages.responses import PAGE_SIZE, Skip, Text, redirect, render_page
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.console.rendering import build_url
from newsprism.errors import NotFound
from newsprism.storage.curation.history import ENTITY_ACTIONS, Decision
from newsprism.storage.queries.articles import get_article
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.topic_resolution import TopicNotFoundError, resolve_topic
from newsprism.storage.queries.topics import find_topics, get_topic
from newsprism.usecases.curation.errors import MutedTargetError, PartialTopicNameError
from newsprism.usecases.curation.undo import list_history
from newsprism.usecases.curation.validation import validate_name
from newsprism.usecases.watches import list_topic_watches

router = APIRouter()

MAX_MERGE_CANDIDATES = 100


@router.post("/topics/{id:path}/merge")
@requires("curate")
def merge_topics(backend: Backend, id: str, into: Text, muting: Text = "") -> Response:
    """Merge, or ask first if `into` is unresolved, known or muted. `muting` is "keep" or "end"."""
    with backend.read() as reader:
        if not muting and _needs_merge_form(reader, id, into):
            return redirect("/topic/merge", id=id, into=into)
    decision = backend.curator.apply_action("merge", topic=id, into=into, confirm=bool(muting))
    if muting == "end":
        backend.curator.apply_action("unmute", topic=decision.subject)
        return redirect("/topic", id=decision.subject, done="merge-unmute")
    return redirect("/topic", id=decision.subject, decision=decision.number)


@router.get("/topic/merge")
@requires("curate")
def show_merge_form(
    request: Request, backend: Backend, id: str, into: Annotated[str, Query(max_length=200)] = ""
) -> Response:
    with backend.read() as reader:
        topic = get_topic(reader, id)
        try:
            matches = [get_topic(reader, into)]
        except NotFound:
            matches = find_topics(reader, into.strip(), MAX_MERGE_CANDIDATES, "new")
        return render_page(
            request,
            reader,
            "merge.html",
            topic=topic,
            text=matches[0].name if matches and matches[0].id == into else into,
            candidates=[
                other for other in matches if other.status == "new" and other.id != topic.id
            ],
            watches=list_topic_watches(reader, topic.id),
        )


@router.post("/topics/{id:path}/{action}")
@requires("curate")
def apply_action(
    backend: Backend, id: str, action: TopicAction, name: Text = "", confirm: Text = ""
) -> Response:
    try:
        decision = backend.curator.apply_action(action, topic=id, name=name, confirm=bool(confirm))
    except MutedTargetError as error:
        return redirect("/topic/confirm", id=error.source.id, into=error.target.id)
    except PartialTopicNameError as error:
        return redirect("/topic/new", name=error.name, id=id)
    return redirect("/topic", id=decision.subject, decision=decision.number)


@router.post("/articles/{key}/topic")
@requires("curate")
def correct_article(
    backend: Backend, key: str, label: Text = "", none: Text = "", confirm: Text = ""
) -> Response:
    """Correct an article, or ask first if that would create a topic or silence a watch."""
    if label.strip() and not (none or confirm or _is_existing_topic(backend, label)):
        return redirect("/topic/new", name=label.strip(), article=key)
    try:
        decision = backend.curator.apply_action(
            "correct", article=key, topic=None if none else label, confirm=bool(confirm)
        )
    except MutedTargetError as error:
        return redirect("/topic/confirm", id=error.source.id, into=error.target.id, article=key)
    return redirect(f"/articles/{decision.subject}", decision=decision.number)


@router.get("/topic/confirm")
@requires("curate")
def show_confirmation(
    request: Request, backend: Backend, id: str, into: str, article: str = ""
) -> Response:
    """Ask before promoting the watched topic `id`, or correcting its `article`, into `into`."""
    with backend.read() as reader:
        source, target = get_topic(reader, id), get_topic(reader, into)
        key = article and get_article(reader, article).article.key
        return render_page(request, reader, "confirm.html", source=source, target=target, key=key)


@router.get("/topic/new")
@requires("curate")
def show_new_topic_confirmation(
    request: Request, backend: Backend, name: str, id: str = "", article: str = ""
) -> Response:
    """Ask before a correction of `article`, or a promotion of the topic `id`, creates `name`."""
    with backend.read() as reader:
        return render_page(
            request,
            reader,
            "new_topic.html",
            name=validate_name(name),
            view=get_article(reader, article) if article else None,
            topic=None if article else get_topic(reader, id),
            matches=find_topics(reader, name, status=None if article else "known"),
        )


@router.get("/history")
@requires("read")
def show_history(request: Request, backend: Backend, skip: Skip) -> Response:
    with backend.read() as reader:
        decisions = list_history(reader, skip, PAGE_SIZE)
        return render_page(
            request, reader, "history.html", listed=decisions, get_subject_url=_get_subject_url
        )


@router.post("/decisions/{number}/undo")
@requires("curate")
def undo_decision(backend: Backend, number: str) -> Response:
    decision = backend.curator.apply_action("undo", decision=number)
    return redirect("/history", decision=decision.number)


def _is_existing_topic(backend: ConsoleBackend, id_or_name: str) -> bool:
    backend.register_known_topics()
    with backend.read() as reader, suppress(TopicNotFoundError):
        return bool(resolve_topic(reader.connection, id_or_name))
    return False


def _get_subject_url(decision: Decision) -> str:
    if decision.action in ("correct", "move_article", "override_tone"):
        return f"/articles/{decision.subject}"
    if decision.action in ("rename_story", "merge_stories", "split_story"):
        return f"/stories/{decision.subject}"
    if decision.action in ENTITY_ACTIONS:
        return f"/entities/{decision.subject}"
    return build_url("/topic", id=decision.subject)


def _needs_merge_form(reader: Reader, topic: str, into: str) -> bool:
    try:
        target = get_topic(reader, into)
        return target.status == "known" or (target.muted and not get_topic(reader, topic).muted)
    except NotFound:
        return True

"""The HTTP API for decisions, their history, and topics defined from a description."""

from typing import Annotated, Literal

from fastapi import Query, Request
from msgspec import Struct
from pydantic import Field

from newsprism.console.api.articles import ArticleEntry, create_article_entry
from newsprism.console.api.endpoints import Body, Endpoints, Limit, Listing
from newsprism.console.parameters import Backend, Number
from newsprism.console.permissions import requires
from newsprism.core.events import Labeled
from newsprism.storage.curation.history import Decision
from newsprism.storage.queries.articles import get_article
from newsprism.storage.queries.topics import get_topic
from newsprism.storage.queries.views import Topic
from newsprism.usecases.curation.beats import (
    Beat,
    define_topic,
    get_definition,
    preview_topic,
    suggest_articles,
)
from newsprism.usecases.curation.undo import list_history

api = Endpoints("Curation")

TopicAction = Literal["rename", "merge", "mute", "unmute", "promote", "retire"]


class ConfirmableBody(Body):
    confirm: bool = Field(
        False,
        description="Even from a watched topic to a muted one, or with a partial name",
    )


class TopicChange(ConfirmableBody):
    name: str | None = Field(None, description="For rename and promote")
    into: str | None = Field(None, description="For merge: the other topic")


class Correction(ConfirmableBody):
    label: str | None = Field(description='A topic, a new name, or null for "none of these"')


class BeatChange(Body):
    name: str | None = None
    description: str | None = None
    must: str | None = Field(None, description="A query that its articles must match")
    must_not: str | None = Field(None, description="A query that they must not match")
    accepted: tuple[str, ...] = Field((), description="Keys of articles that belong")
    rejected: tuple[str, ...] = Field((), description="Keys of articles that do not")


class BeatBody(BeatChange):
    name: str
    description: str


class PreviewEntry(Struct):
    sample_size: int
    match_count: int
    examples: list[ArticleEntry]


NO_CHANGE = TopicChange.model_validate({})


@api("POST", "/topics/{id:path}/{action}")
@requires("curate")
def decide(backend: Backend, id: str, action: TopicAction, body: TopicChange = NO_CHANGE) -> Topic:
    """Curate a topic. Discovered topics can be merged and promoted, and known ones retired."""
    decision = backend.curator.apply_action(action, topic=id, **body.model_dump())
    with backend.read() as reader:
        return get_topic(reader, decision.subject)


@api("POST", "/articles/{key}/topic")
@requires("curate")
def correct(backend: Backend, key: str, body: Correction) -> Labeled:
    """Give an article its right topic. The model learns from the correction."""
    backend.curator.apply_action("correct", article=key, topic=body.label, confirm=body.confirm)
    with backend.read() as reader:
        return get_article(reader, key).article


@api("POST", "/beats/suggestions")
@requires("curate")
def suggest_for_beat(
    backend: Backend, body: BeatBody, limit: Annotated[int, Query(ge=1, le=100)] = 5
) -> list[ArticleEntry]:
    """The stored articles to accept or reject next, for a topic that is being described."""
    beat = Beat(**body.model_dump())
    views = suggest_articles(backend.curator, backend.dependencies.embed, beat, limit)
    return list(map(create_article_entry, views))


@api("POST", "/beats")
@requires("curate")
def save_beat(backend: Backend, body: BeatBody) -> Topic:
    """Make a known topic from a description and answers. It applies to stored articles too."""
    decision = define_topic(backend.curator, backend.dependencies.embed, Beat(**body.model_dump()))
    with backend.read() as reader:
        return get_topic(reader, decision.subject)


@api("POST", "/beats/preview")
@requires("curate")
def preview_beat(backend: Backend, body: BeatBody, topic: str | None = None) -> PreviewEntry:
    """What a definition would label, without saving it. `topic` is the id of one being edited."""
    beat = Beat(**body.model_dump(), topic=topic)
    preview = preview_topic(backend.curator, backend.dependencies.embed, beat)
    examples = list(map(create_article_entry, preview.examples))
    return PreviewEntry(preview.sample_size, preview.match_count, examples)


@api("GET", "/beats/{id:path}")
@requires("curate")
def get_beat(backend: Backend, id: str) -> Beat:
    """The saved definition of a topic, with its answers."""
    return get_definition(backend.curator, id)


@api("PATCH", "/beats/{id:path}")
@requires("curate")
def change_beat(backend: Backend, id: str, body: BeatChange) -> Topic:
    """Change a saved definition, and label the stored articles again. Answers are added."""
    beat = get_definition(backend.curator, id, **body.model_dump())
    decision = define_topic(backend.curator, backend.dependencies.embed, beat)
    with backend.read() as reader:
        return get_topic(reader, decision.subject)


@api("GET", "/decisions")
@requires("read")
def decisions(
    request: Request, backend: Backend, limit: Limit = 50, skip: Number = 0
) -> Listing[Decision]:
    """The history of decisions, the latest first."""
    with backend.read() as reader:
        return Listing.from_page(request, list_history(reader, skip, limit))


@api("POST", "/decisions/{number}/undo")
@requires("curate")
def undo(backend: Backend, number: str) -> Decision:
    """Undo the decision with this number, or the latest one for the number `latest`."""
    return backend.curator.apply_action("undo", decision=None if number == "latest" else number)

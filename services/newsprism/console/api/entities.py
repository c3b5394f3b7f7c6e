"""API routes for entities, the tone towards them, and their curation."""

from typing import Annotated, Literal

from fastapi import Query, Request
from pydantic import Field

from newsprism.console.api.endpoints import Body, Endpoints, Limit, Listing
from newsprism.console.parameters import Backend, Number, SelectionParameters, Values
from newsprism.console.permissions import requires
from newsprism.storage.curation.history import Decision
from newsprism.storage.queries.entities import EntityCount
from newsprism.storage.queries.tones import ToneVerdict
from newsprism.usecases import entities
from newsprism.usecases.curation import entities as decisions
from newsprism.usecases.entities import EntityDetails

api = Endpoints("Entities and tone")

ToneChoice = Literal["negative", "neutral", "positive", "automatic"]


class EntityName(Body):
    name: str


class EntityMerge(Body):
    into: str = Field(description="The other entity's id, or any of its spellings")


class EntitySplit(Body):
    spellings: list[str] = Field(description="The spellings that become a new entity")


class ToneOverride(Body):
    entity: str = Field(description="Its id, or any of its spellings")
    tone: ToneChoice = Field(description="automatic restores the model's verdict")


@api("GET", "/entities")
@requires("read")
def list_entities(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    type: Annotated[Values, Query(description="person, organization or location")] = None,
    limit: Limit = 20,
    skip: Number = 0,
) -> Listing[EntityCount]:
    """List the entities of the selected articles, with their article counts by tone."""
    with backend.read() as reader:
        page = entities.list_entities(reader, selection, types=type or (), skip=skip, limit=limit)
    return Listing.from_page(request, page)


@api("GET", "/entities/{id}")
@requires("read")
def get_entity(
    backend: Backend, id: str, selection: SelectionParameters, limit: Limit = 20, skip: Number = 0
) -> EntityDetails:
    """Return an entity by id or spelling, who is named with it, and each article's verdict."""
    with backend.read() as reader:
        return entities.show_entity(reader, id, selection, skip=skip, limit=limit)


@api("GET", "/articles/{key}/tone")
@requires("read")
def list_verdicts(backend: Backend, key: str) -> list[ToneVerdict]:
    """Return an article's tone towards each person and organisation, with the sentence."""
    with backend.read() as reader:
        return entities.explain_article_tones(reader, key)


@api("POST", "/articles/{key}/tone")
@requires("curate")
def override_tone(backend: Backend, key: str, body: ToneOverride) -> Decision:
    """Set an article's tone towards an entity. Every count follows."""
    return decisions.override_tone(backend.curator, key, body.entity, body.tone)


@api("POST", "/entities/{id}/rename")
@requires("curate")
def rename_entity(backend: Backend, id: str, body: EntityName) -> Decision:
    """Give an entity a name that automatic naming never replaces."""
    return decisions.rename_entity(backend.curator, id, body.name)


@api("POST", "/entities/{id}/merge")
@requires("curate")
def merge_entities(backend: Backend, id: str, body: EntityMerge) -> Decision:
    """Make two entities one. The decision's `subject` is the id that remains."""
    return decisions.merge_entities(backend.curator, id, body.into)


@api("POST", "/entities/{id}/split")
@requires("curate")
def split_entity(backend: Backend, id: str, body: EntitySplit) -> Decision:
    """Move spellings to a new entity, whose id is the decision's `subject`."""
    return decisions.split_entity(backend.curator, id, body.spellings)

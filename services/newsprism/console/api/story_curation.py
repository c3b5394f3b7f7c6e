"""The HTTP API for decisions on stories."""

from pydantic import Field

from newsprism.console.api.endpoints import Body, Endpoints
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.storage.curation.history import Decision
from newsprism.usecases.curation import stories

api = Endpoints("Curation of stories")


class StoryName(Body):
    name: str


class StoryTarget(Body):
    into: str = Field(description="The id of the other story")


class StorySplit(Body):
    articles: list[str] = Field(description="The keys or ids of the articles for the new story")
    name: str | None = Field(None, description="By default, one of their headlines")


@api("POST", "/stories/{id}/rename")
@requires("curate")
def rename_story(backend: Backend, id: str, body: StoryName) -> Decision:
    """Give a story a name that automatic naming never replaces."""
    return stories.rename_story(backend.curator, id, body.name)


@api("POST", "/stories/{id}/merge")
@requires("curate")
def merge_stories(backend: Backend, id: str, body: StoryTarget) -> Decision:
    """Merge two stories, with the name of `into`. The id of the older remains, as `subject`."""
    return stories.merge_stories(backend.curator, id, body.into)


@api("POST", "/stories/{id}/split")
@requires("curate")
def split_story(backend: Backend, id: str, body: StorySplit) -> Decision:
    """Move articles with their copies to a new story, whose id is the decision's `subject`."""
    return stories.split_story(backend.curator, id, body.articles, body.name)


@api("POST", "/articles/{key}/story")
@requires("curate")
def move_article(backend: Backend, key: str, body: StoryTarget) -> Decision:
    """Move an article with its copies to another story."""
    return stories.move_article(backend.curator, key, body.into)

"""The pages, and their forms. Each form follows the Post/Redirect/Get pattern."""

from newsprism.console.pages import (
    administration,
    articles,
    beats,
    curation,
    digests,
    drafts,
    entities,
    feeds,
    front,
    login,
    outlets,
    reviews,
    stories,
    story_curation,
    topics,
    trends,
    uploads,
    watches,
)

_MODULES = (
    front,
    stories,
    topics,
    entities,
    articles,
    trends,
    curation,
    story_curation,
    beats,
    watches,
    reviews,
    digests,
    drafts,
    outlets,
    feeds,
    uploads,
    administration,
    login,
)
ROUTERS = [module.router for module in _MODULES]

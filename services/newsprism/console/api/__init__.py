"""The HTTP API. A handler's docstring and return type are its entry in the reference."""

from newsprism.console.api import (
    administration,
    articles,
    crises,
    curation,
    digests,
    drafts,
    entities,
    feeds,
    news,
    outlets,
    reports,
    reviews,
    story_curation,
    trends,
    uploads,
    watches,
)

GROUPS = [
    module.api
    for module in (
        articles,
        news,
        entities,
        trends,
        curation,
        story_curation,
        watches,
        reviews,
        digests,
        drafts,
        crises,
        outlets,
        reports,
        feeds,
        uploads,
        administration,
    )
]

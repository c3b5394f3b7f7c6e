"""The stories to offer as the target of a merge or a move."""

from contextlib import suppress

from newsprism.errors import BadRecord
from newsprism.storage.opening import State
from newsprism.storage.queries.articles import read_articles, select_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.stories import find_story_ids, get_story, read_stories
from newsprism.storage.queries.story_ranking import rank_story_ids
from newsprism.storage.queries.views import Story
from newsprism.storage.vectors import read_vectors

CANDIDATE_COUNT = 20
PROBE_SIZE = 20  # latest articles of a story, whose centroid is searched for
NEIGHBOUR_COUNT = 100  # articles, in addition to the story's own
MAX_OWN_NEIGHBOURS = 900


def list_target_stories(
    state: State, reader: Reader, story_id: str, text: str = "", article_number: int | None = None
) -> list[Story]:
    """Return other stories whose id, name or articles match `text`.

    Without `text`, return those nearest to the article `article_number`, or else to the story.
    """
    story = get_story(reader, story_id)
    if text := text.strip():
        ids = find_story_ids(reader, text, CANDIDATE_COUNT)
        with suppress(BadRecord):  # Part of a name need not be a valid query.
            ids += rank_story_ids(reader, Filter(queries=(text,)), False, CANDIDATE_COUNT)
    else:
        ids = _find_nearest_story_ids(state, reader, story, article_number)
    others = [id for id in dict.fromkeys(ids) if id != story.id]
    return read_stories(reader, others[:CANDIDATE_COUNT])


def _find_nearest_story_ids(
    state: State, reader: Reader, story: Story, article_number: int | None
) -> list[str]:
    numbers = (
        [article_number]
        if article_number
        else select_articles(reader, Filter(stories=(story.id,)), "latest", PROBE_SIZE).numbers
    )
    if not numbers:
        return []
    _, vectors = read_vectors(reader.connection, numbers, reader.profile.dimensions)
    limit = NEIGHBOUR_COUNT + min(story.articles, MAX_OWN_NEIGHBOURS)
    hits = state.article_index.find_nearest(vectors.mean(axis=0), limit)
    return [view.article.story.id for view in read_articles(reader, [number for number, _ in hits])]

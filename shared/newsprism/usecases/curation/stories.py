"""The decisions on stories. A story is given by its id, or an id from before a merge.

An article is given by its key or id, and always moves together with its original and its copies.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import uuid4

from newsprism.errors import Conflict, InvalidInput
from newsprism.storage.clusters import STORIES
from newsprism.storage.curation.history import Decision
from newsprism.storage.curation.story_articles import select_with_copies
from newsprism.storage.curation.story_transaction import StoryTransaction
from newsprism.usecases.curation.curator import Curator
from newsprism.usecases.curation.validation import resolve_article_key, validate_name

MAX_SPLIT_ARTICLES = 1000  # per decision, not counting copies


def rename_story(curator: Curator, story: str, name: str) -> Decision:
    """Give `story` a name that automatic naming never replaces."""
    name = validate_name(name, "story")
    with _begin_transaction(curator) as transaction:
        record = transaction.resolve_story(story)
        description = f"Renamed the story “{record.name}” to “{name}”"
        transaction.rename_story(record, name, renamed=True)
        return transaction.finish("rename_story", record.id, description)


def merge_stories(curator: Curator, story: str, into: str) -> Decision:
    """Merge two stories, keeping the older id and the name of `into`."""
    with _begin_transaction(curator) as transaction:
        source, target = transaction.resolve_story(story), transaction.resolve_story(into)
        if source.id == target.id:
            raise Conflict(f"cannot merge the story {source.id} into itself")
        description = f"Merged the story “{source.name}” into “{target.name}”"
        older, younger = sorted((source, target), key=lambda record: record.seniority)
        if older is source:
            transaction.rename_story(older, target.name, renamed=target.renamed)
        transaction.merge_stories(younger, older)
        return transaction.finish("merge_stories", older.id, description)


def split_story(
    curator: Curator, story: str, articles: Sequence[str], name: str | None = None
) -> Decision:
    """Move `articles` from `story` to a new story, which is the decision's subject.

    Without `name`, the new story is named automatically.
    """
    articles = [articles] if isinstance(articles, str) else articles
    if not 0 < len(articles) <= MAX_SPLIT_ARTICLES:
        raise InvalidInput(f"a split needs 1 to {MAX_SPLIT_ARTICLES:,} articles")
    name = validate_name(name, "story") if name and name.strip() else None
    with _begin_transaction(curator) as transaction:
        connection, origin = transaction.connection, transaction.resolve_story(story)
        selected = {resolve_article_key(connection, article): article for article in articles}
        keys = select_with_copies(connection, origin.id, selected)
        if foreign_keys := selected.keys() - keys:
            article = selected[min(foreign_keys)]
            raise Conflict(f"the article {article} is not in the story {origin.id}")
        if len(keys) == origin.size:
            raise Conflict(
                "these articles and their copies are the whole story: at least one must remain"
            )
        origin_name, target = origin.name, transaction.create_story(origin, keys[0])
        transaction.move_articles(keys, origin, target)
        if name:
            transaction.rename_story(target, name, renamed=True)
        count = f"{len(keys):,} article{'s' * (len(keys) > 1)}"
        description = f"Split {count} from the story “{origin_name}” into “{target.name}”"
        return transaction.finish("split_story", target.id, description)


def move_article(curator: Curator, article: str, into: str) -> Decision:
    """Move `article` to the story `into`. A story that becomes empty redirects to `into`."""
    with _begin_transaction(curator) as transaction:
        connection, target = transaction.connection, transaction.resolve_story(into)
        key = resolve_article_key(connection, article)
        origin = transaction.resolve_story(STORIES.read_memberships(connection, [key])[key].cluster)
        if origin.id == target.id:
            raise Conflict(f"the article {article} is already in the story {target.id}")
        keys = select_with_copies(connection, origin.id, {key})
        copy_count = len(keys) - 1
        copies = f" and {copy_count:,} {'copy' if copy_count == 1 else 'copies'}" * (copy_count > 0)
        description = f"Moved an article{copies} from the story “{origin.name}” to “{target.name}”"
        if len(keys) == origin.size:
            transaction.merge_stories(origin, target)
        else:
            transaction.move_articles(keys, origin, target)
        return transaction.finish("move_article", key, description)


@contextmanager
def _begin_transaction(curator: Curator) -> Iterator[StoryTransaction]:
    with curator.begin_decision(uuid4().hex) as context:
        yield StoryTransaction(context.begin_transaction(), curator.state.settings.name_language)

"""The maintenance of a state: backup, restore, reindex, forget and migrate."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from newsprism.encoding.base import Encoder
from newsprism.errors import Conflict, InvalidInput
from newsprism.models import ModelRepository
from newsprism.storage.articles import count_articles
from newsprism.storage.maintenance import backup, reindex, scrub_journal, upgrade
from newsprism.storage.maintenance.deletion import ARTICLES_PER_TRANSACTION, delete_articles
from newsprism.storage.maintenance.format_1 import Annotate
from newsprism.storage.maintenance.selection import SelectedArticle, select_articles
from newsprism.storage.old_formats import MODEL_DIRECTORY
from newsprism.storage.opening import State
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.semantic import Embed
from newsprism.storage.statements import batched
from newsprism.storage.uploads import delete_upload_files

log = logging.getLogger(__name__)


class EmptySelectionError(InvalidInput):
    def __init__(self) -> None:
        super().__init__("--id, --key or a filter such as --source or --before is required")


class AmbiguousArticleIdError(Conflict):
    def __init__(self, articles: list[SelectedArticle]) -> None:
        super().__init__(
            f"{len(articles):,} articles share an --id, so none was deleted: "
            "select by --key or add --source"
        )
        self.articles = articles


class ReindexResult(NamedTuple):
    article_count: int
    archived_model: Path | None  # the new path of a model that was trained on the old encoder


def create_backup(state: State, path: Path) -> int:
    """Write one snapshot of `state` to the zip file `path`, and return the article count."""
    return backup.write_backup(state, path)


def restore_backup(state: State, path: Path, overwrite: bool, annotate: Annotate) -> int:
    """Load a backup of any format atomically, and return the article count.

    Without `overwrite`, raise `Conflict` if `state` has user data.
    """
    article_count = backup.load_backup(state, path, overwrite, annotate)
    if overwrite and state.settings.state:
        upgrade.keep_format_1_files(state.settings.state)
    return article_count


def reindex_articles(state: State, encoder: Encoder) -> ReindexResult:
    """Embed every stored article with `encoder` atomically. Ids, names and decisions are kept."""
    earlier = set(_list_model_directories(state))
    article_count = reindex.replace_vectors(state, encoder)
    archived = set(_list_model_directories(state)) - earlier
    return ReindexResult(article_count, max(archived, default=None))


def migrate_state(state: State, overwrite: bool, annotate: Annotate) -> int:
    """Convert a Qdrant server's format 1 collections, if any, and return the article count.

    Every other upgrade has happened when `state` was opened.
    """
    if state.settings.qdrant_url:
        upgrade.migrate_server(state, overwrite, annotate)
    with state.database.read() as connection:
        return count_articles(connection)


def select_articles_to_forget(
    state: State,
    ids: Sequence[str] = (),
    keys: Sequence[str] = (),
    filter: Filter = EMPTY_FILTER,
    embed: Embed | None = None,
) -> list[SelectedArticle]:
    """Return the articles that pass `filter`, and are in `ids` and in `keys` unless empty.

    At least one condition is required. Without `keys`, each of `ids` may select one article only.
    """
    if not (ids or keys) and filter == Filter(copies=filter.copies):
        raise EmptySelectionError
    articles = select_articles(state, ids, keys, filter, embed)
    counts = Counter(article.id for article in articles if ids and not keys)
    if ambiguous := [article for article in articles if counts[article.id] > 1]:
        raise AmbiguousArticleIdError(ambiguous)
    return articles


def forget_articles(
    state: State,
    ids: Sequence[str] = (),
    keys: Sequence[str] = (),
    filter: Filter = EMPTY_FILTER,
    embed: Embed | None = None,
) -> int:
    """Delete what `select_articles_to_forget` selects, down to free space, and return the count.

    An interrupted call is resumed first, because `filter` may name a story that it deleted.
    """
    with state.database.read() as connection:
        is_interrupted = bool(scrub_journal.read_entries(connection))
    if is_interrupted:
        vacuum_state(state)
    articles = select_articles_to_forget(state, ids, keys, filter, embed)
    if is_interrupted and not articles:
        return 0
    keys = [article.key for article in articles]
    # The models are updated first: after a crash, only the database can select the articles again.
    for path in (Path(state.settings.model), *_list_model_directories(state)):
        if path.is_dir():
            ModelRepository(path).forget(keys)
    if keys:
        with state.database.write() as connection:
            delete_upload_files(connection)  # Any of them may contain the articles.
    for batch in batched(keys, ARTICLES_PER_TRANSACTION):
        delete_articles(state, batch, scrub_journal.add_entry)
    vacuum_state(state)
    return len(keys)


def vacuum_state(state: State) -> None:
    """Remove the text of deleted articles from every table, and from the files' free space."""
    if not scrub_journal.process_entries(state.database):
        log.warning("an open snapshot retains deleted data: run `newsprism forget` again later")


def _list_model_directories(state: State) -> list[Path]:
    """Return the state's own model directory, and those that a restore or a reindex archived."""
    directory = state.settings.state
    return list(directory.glob(f"{MODEL_DIRECTORY}*")) if directory else []

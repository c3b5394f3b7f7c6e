"""Use cases that annotate articles: verdicts of relevance, tags, notes and reviewed marks."""

from collections.abc import Sequence
from itertools import compress
from typing import Literal

from newsprism.core.access import require_permission
from newsprism.errors import InvalidInput, NotFound
from newsprism.storage import reviews as storage
from newsprism.storage.alerts.watches import Watch
from newsprism.storage.articles import get_article_numbers
from newsprism.storage.database import Database
from newsprism.storage.queries.arrivals import match_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.review_conditions import normalize_tag
from newsprism.storage.queries.views import Count
from newsprism.storage.reviews import Annotations, Note
from newsprism.text.index_terms import split_words
from newsprism.text.single_line import to_single_line
from newsprism.usecases.changes import Change, begin_change
from newsprism.usecases.curation.validation import resolve_article_key
from newsprism.usecases.watches import get_watch, list_article_watches

MAX_ARTICLES = 1000  # per change
MAX_TAGS = 20  # per change
MAX_TAG_LENGTH = 50
MAX_NOTE_LENGTH = 2000

Relevance = Literal["relevant", "irrelevant", "unset"]

_VERDICTS: dict[str, tuple[bool | None, str]] = {
    "relevant": (True, "marked {articles} as relevant to"),
    "irrelevant": (False, "marked {articles} as not relevant to"),
    "unset": (None, "withdrew the verdict on {articles} for"),
}


def annotate_articles(
    database: Database,
    articles: Sequence[str],
    *,
    reviewed: bool | None = None,
    add_tags: Sequence[str] = (),
    remove_tags: Sequence[str] = (),
    note: str | None = None,
    watch: str | None = None,
    relevance: str | None = None,
) -> dict[str, Annotations]:
    """Apply all the changes to `articles`, which are keys or ids, or none if one is invalid.

    `relevance` is a verdict for `watch`. Return the resulting annotations by article key.
    """
    with begin_change(database, "edit") as change:
        added, removed = _validate_tags(add_tags), _validate_tags(remove_tags)
        note = _validate_note(note or "")
        if bool(watch) != bool(relevance):
            raise InvalidInput("watch and relevance must be given together")
        if reviewed is None and not (added or removed or note or watch):
            raise InvalidInput("a reviewed mark, a tag, a note or a verdict is required")
        by_key = _resolve_articles(change.reader, articles)
        connection, project, numbers = change.connection, change.project, list(by_key.values())
        subject = _format_count(numbers)
        if watch and relevance:
            _store_verdicts(change, get_watch(change.reader, watch), numbers, relevance)
        if reviewed is not None:
            storage.write_reviewed(connection, project, numbers, reviewed, change.author)
            change.record(f"marked {subject} as {'reviewed' if reviewed else 'not reviewed'}")
        for tags, is_present in ((removed, False), (added, True)):
            for tag in tags:
                storage.write_tag(connection, project, numbers, tag, is_present)
                change.record(f"{'tagged' if is_present else 'untagged'} {subject}: {tag}")
        if note:
            storage.insert_notes(connection, project, numbers, note, change.author)
            change.record(f"added a note to {subject}")
        annotations = storage.read_annotations(change.reader, numbers)
        return {key: annotations[number] for key, number in by_key.items()}


def answer_questions(
    database: Database, id_or_name: str, relevant: Sequence[str], irrelevant: Sequence[str]
) -> Watch:
    """Store both kinds of verdict for a watch in one transaction, and return the watch."""
    with begin_change(database, "edit") as change:
        watch = get_watch(change.reader, id_or_name)
        for relevance, articles in (("relevant", relevant), ("irrelevant", irrelevant)):
            if articles:
                numbers = list(_resolve_articles(change.reader, articles).values())
                _store_verdicts(change, watch, numbers, relevance)
        return get_watch(change.reader, watch.id)


def get_annotations(reader: Reader, article: str) -> Annotations:
    """Return the project's annotations of the article with the key or id `article`."""
    require_permission("read")
    (number,) = _resolve_articles(reader, [article]).values()
    return storage.read_annotations(reader, [number])[number]


def list_excluding_watches(reader: Reader, number: int) -> list[Watch]:
    """Return the watches whose query matches the article `number`, and that exclude it."""
    require_permission("read")
    watches = [watch for watch in list_article_watches(reader) if watch.has_rejections]
    filters = [Filter(queries=(f"irrelevant:{watch.id}",)) for watch in watches]
    return list(compress(watches, match_articles(reader, filters, [number]))) if watches else []


def list_tags(reader: Reader) -> list[Count]:
    """Return the project's tags with their article counts, commonest first."""
    require_permission("read")
    return storage.count_tags(reader)


def remove_note(database: Database, id: str) -> Note:
    """Delete the note `id`, and return it."""
    with begin_change(database, "edit") as change:
        if (note := storage.delete_note(change.connection, change.project, id)) is None:
            raise NotFound(f"no note has the id {to_single_line(id)[:100]}")
        change.record("removed a note")
        return note


def _store_verdicts(change: Change, watch: Watch, numbers: Sequence[int], relevance: str) -> None:
    if relevance not in _VERDICTS:
        raise InvalidInput(
            f"relevance must be relevant, irrelevant or unset, not {relevance[:100]!r}"
        )
    is_relevant, description = _VERDICTS[relevance]
    if not (watch.query or watch.topic):
        raise InvalidInput(f"watch {watch.name} has no query or topic to be relevant to")
    storage.write_verdicts(change.connection, watch.id, numbers, is_relevant, change.author)
    change.record(f"{description.format(articles=_format_count(numbers))} the watch {watch.name}")


def _format_count(numbers: Sequence[int]) -> str:
    return f"{len(numbers):,} article{'s' * (len(numbers) != 1)}"


def _resolve_articles(reader: Reader, keys_or_ids: Sequence[str]) -> dict[str, int]:
    """Return the number of each article, by key."""
    if not keys_or_ids:
        raise InvalidInput("at least one article must be selected")
    if len(keys_or_ids) > MAX_ARTICLES:
        raise InvalidInput(
            f"at most {MAX_ARTICLES:,} articles are allowed, not {len(keys_or_ids):,}"
        )
    keys = [resolve_article_key(reader.connection, value) for value in keys_or_ids]
    return get_article_numbers(reader.connection, keys)


def _validate_tags(values: Sequence[str]) -> list[str]:
    """Return the distinct stored forms of `values`, in each of which commas separate tags."""
    parts = (part for value in values for part in value.replace("，", ",").split(","))
    tags = list(dict.fromkeys(filter(None, map(normalize_tag, parts))))
    if len(tags) > MAX_TAGS:
        raise InvalidInput(f"at most {MAX_TAGS} tags are allowed at once, not {len(tags)}")
    for tag in tags:
        if len(tag) > MAX_TAG_LENGTH or not split_words(tag):
            raise InvalidInput(
                f"tag {tag[:100]!r} must have a letter or digit, "
                f"and at most {MAX_TAG_LENGTH} characters"
            )
    return tags


def _validate_note(note: str) -> str:
    note = "\n".join(map(to_single_line, note.splitlines())).strip()
    if len(note) > MAX_NOTE_LENGTH:
        raise InvalidInput(
            f"note must have at most {MAX_NOTE_LENGTH:,} characters, not {len(note):,}"
        )
    return note

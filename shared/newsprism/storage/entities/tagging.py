"""Reading stored texts for tagging, and adding the resulting mentions to their articles."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from newsprism.core.events import Mention
from newsprism.linking.linker import Linker
from newsprism.linking.records import LinkedMention
from newsprism.linking.window import Window
from newsprism.storage.entities.mentions import read_mentions, write_mentions
from newsprism.storage.entities.registry import open_registry, save_registry
from newsprism.storage.entities.relabeling import emit_relabeled_events
from newsprism.storage.schema import article_texts, articles
from newsprism.storage.schema.entities import mentions
from newsprism.storage.statements import select_in


class StoredText(NamedTuple):
    number: int
    story: str
    language: str | None
    key: str
    revision: str
    passage: str
    title: str
    body: str


_TEXTS = select(
    *articles.c["number", "story", "language"],
    *article_texts.c["key", "revision"],
    func.coalesce(*article_texts.c["passage", "title"]),
    *article_texts.c["title", "body"],
).join(article_texts, article_texts.c.number == articles.c.number)
_IS_UNTAGGED = ~exists().where(
    mentions.c.number == articles.c.number, mentions.c.start.is_not(None)
)


def count_untagged(connection: Connection, after_number: int) -> int:
    query = select(func.count()).where(articles.c.number > after_number, _IS_UNTAGGED)
    return connection.scalar(query) or 0


def read_untagged(connection: Connection, after_number: int, limit: int) -> list[StoredText]:
    """Return the next articles that have no mention in their passage, in order of arrival."""
    query = _TEXTS.where(articles.c.number > after_number, _IS_UNTAGGED)
    rows = connection.execute(query.order_by(articles.c.number).limit(limit))
    return [StoredText._make(row) for row in rows]


def list_partly_embedded(
    connection: Connection, after_sequence: int, up_to_sequence: int
) -> Sequence[int]:
    """Return the numbers of the articles in a sequence range whose passage omits some text."""
    title, body, passage = map(func.length, article_texts.c["title", "body", "passage"])
    in_range = articles.c.sequence.between(after_sequence + 1, up_to_sequence)
    query = _TEXTS.with_only_columns(articles.c.number)
    return connection.scalars(
        query.where(in_range, func.coalesce(passage, title) < title + body)
    ).all()


def read_texts(connection: Connection, numbers: Collection[int]) -> list[StoredText]:
    return sorted(
        StoredText._make(row) for row in select_in(connection, _TEXTS, articles.c.number, numbers)
    )


def add_mentions(
    connection: Connection, tagged: Mapping[StoredText, Sequence[Mention]], window: Window | None
) -> int:
    """Add mentions to the articles that still have the same text, and count those that gain any.

    With a `window`, the mentions are those of the passage, and links are learnt from them.
    Without, they come from other sentences.
    """
    registry = open_registry(connection)
    registry.time = time.time()
    linker = Linker(registry, window or Window())
    linker.prefetch(mention for group in tagged.values() for mention in group)
    by_revision = {text.revision: group for text, group in tagged.items()}
    texts = read_texts(connection, [text.number for text in tagged])
    stored = read_mentions(connection, (text.number for text in texts))
    changed: dict[int, list[LinkedMention]] = {}
    for text in texts:
        new, old = by_revision.get(text.revision, ()), stored.get(text.number, [])
        new = [mention for mention in new if all(item.text != mention.spelling for item in old)]
        if window:
            linked = linker.link_article(text.key, text.story, text.language, text.passage, new)
        else:
            linked = linker.register_mentions(new, text.language)
            for mention in linked:
                mention.start = None
        if linked:
            changed[text.number] = [*old, *linked]
    if changed:
        save_registry(connection, registry)
        write_mentions(connection, changed)
        emit_relabeled_events(connection, changed, "system")
    return len(changed)

"""Loading the linker's window from the stored articles."""

from collections import defaultdict
from sys import intern

from sqlalchemy import Connection, func, select

from newsprism.linking.window import WINDOW_SIZE, Window, WindowArticle, WindowMention
from newsprism.storage import counters
from newsprism.storage.schema import article_texts, articles
from newsprism.storage.schema.entities import mentions, spellings

_EPOCH = "entities:epoch"


def read_window_epoch(connection: Connection) -> int:
    return counters.read(connection, _EPOCH)


def invalidate_window(connection: Connection) -> None:
    """Make a running tracker load its window again, after a change that it did not make."""
    counters.allocate(connection, _EPOCH)


def load_window(connection: Connection, up_to_number: int | None = None) -> Window:
    """Return the latest stored articles, or the latest of those numbered up to `up_to_number`."""
    query = select(*articles.c["number", "story", "language"])
    if up_to_number is None:
        query = query.order_by(articles.c.sequence.desc())
    else:
        query = query.where(articles.c.number <= up_to_number).order_by(articles.c.number.desc())
    latest = query.limit(WINDOW_SIZE)
    numbers = select(latest.subquery().c.number)
    referent = func.coalesce(mentions.c.referent, mentions.c.spelling)
    mention_rows = (
        select(*mentions.c["number", "text", "spelling"], referent, spellings.c.entity)
        .join(spellings, spellings.c.id == referent)
        .where(mentions.c.number.in_(numbers), mentions.c.start.is_not(None))
        .order_by(mentions.c.number, mentions.c.position)
    )
    by_number = defaultdict(list)
    for number, *fields in connection.execute(mention_rows):
        by_number[number].append(WindowMention(*map(intern, fields)))
    key = select(article_texts.c.key).where(article_texts.c.number == articles.c.number)
    rows = connection.execute(latest.add_columns(key.scalar_subquery())).all()
    return Window(
        WindowArticle(key, intern(story), intern(language or ""), by_number[number])
        for number, story, language, key in reversed(rows)
    )

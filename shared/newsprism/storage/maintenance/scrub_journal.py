"""The headlines of deleted articles that `forget` has yet to scrub, stored so that it can resume.

Each deleting transaction adds one entry, which is a property. An empty entry means that only the
vacuum remains.
"""

from uuid import uuid4

import msgspec
from sqlalchemy import Connection, select, update

from newsprism.storage import fulltext, properties, schema
from newsprism.storage.articles import FirstLabels
from newsprism.storage.clusters import STORIES, TOPICS
from newsprism.storage.database import Database
from newsprism.storage.header import renew_epoch
from newsprism.storage.maintenance.deletion import ARTICLES_PER_TRANSACTION, resolve_clusters
from newsprism.storage.maintenance.scrubbing import scrub_clusters
from newsprism.storage.maintenance.vacuum import vacuum_database
from newsprism.storage.schema import article_texts, events, stories, topics
from newsprism.storage.statements import CHUNK_SIZE, batched, select_in

_PREFIX = "scrub:"


def add_entry(connection: Connection, headlines: set[str]) -> None:
    properties.write(connection, f"{_PREFIX}{uuid4().hex}", headlines)


def read_entries(connection: Connection) -> dict[str, set[str]]:
    """Return the headlines of each entry, by the entry's name."""
    column = schema.properties.c.name
    names = connection.scalars(select(column).where(column.startswith(_PREFIX))).all()
    return {name: properties.read(connection, name, set[str]) or set() for name in names}


def process_entries(database: Database) -> bool:
    """Remove the journal's headlines from all tables, vacuum, and return whether that succeeded."""
    with database.read() as connection:
        entries = read_entries(connection)
    if headlines := set[str]().union(*entries.values()):
        _scrub_former_clusters(database, headlines)
        _drop_first_labels(database, headlines)
    with database.write() as connection:
        fulltext.purge(connection)
        for name in entries:
            properties.write(connection, name, [])
    if not vacuum_database(database):
        return False
    with database.write() as connection:
        for name in entries:
            properties.remove(connection, name)
    return True


def _scrub_former_clusters(database: Database, headlines: set[str]) -> None:
    """Scrub the clusters that were named after a deleted article that had since left them."""
    with database.read() as connection:
        query = select(events.c.subject, events.c.payload)
        ids = {
            subject
            for subject, payload in connection.execute(
                query, execution_options={"yield_per": CHUNK_SIZE}
            )
            if msgspec.json.decode(payload)["name"] in headlines
        }
        for table in (topics, stories):
            ids.update(
                id for (id,) in select_in(connection, select(table.c.id), table.c.name, headlines)
            )
    for batch in batched(ids, ARTICLES_PER_TRANSACTION):
        with database.write() as connection:
            records = resolve_clusters(connection, TOPICS, batch)
            discovered = [topic for topic in records if topic.status != "known"]
            scrub_clusters(
                connection, discovered, resolve_clusters(connection, STORIES, batch), {*headlines}
            )
            renew_epoch(connection)


def _drop_first_labels(database: Database, headlines: set[str]) -> None:
    """Clear `first_labels` wherever its topic or story name is one of `headlines`."""
    number, column = article_texts.c["number", "first_labels"]
    query = select(number, column).where(column.is_not(None)).order_by(number).limit(CHUNK_SIZE)
    decode, last_number = msgspec.msgpack.Decoder(FirstLabels).decode, 0
    while True:
        with database.write() as connection:
            rows = connection.execute(query.where(number > last_number)).all()
            numbers = [
                row.number
                for row in rows
                if (first := decode(row.first_labels)).story[1] in headlines
                or first.topics[0][1] in headlines
            ]
            statement = update(article_texts).where(number.in_(numbers))
            connection.execute(statement.values(first_labels=None))
        if len(rows) < CHUNK_SIZE:
            return
        last_number = rows[-1].number

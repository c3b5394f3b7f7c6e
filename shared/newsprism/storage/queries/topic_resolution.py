"""Resolution of a topic's id or name, for filters, curation and alerts alike."""

from sqlalchemy import Connection, select, true

from newsprism.clustering.records import TopicRecord
from newsprism.errors import NotFound
from newsprism.storage.clusters import TOPICS
from newsprism.storage.queries.sql import Condition, build_caseless_match, sanitize_text
from newsprism.storage.schema import topics
from newsprism.storage.schema.reading import IS_LISTED
from newsprism.text.cleaning import remove_control_characters, replace_surrogates

MAX_NAME_LENGTH = 1000  # Longer input is truncated, to bound the size of the SQL pattern.
MAX_CANDIDATES = 5  # ids that an `AmbiguousTopicError` lists

IS_CURRENT_TOPIC = topics.c.merged_into.is_(None) & topics.c.promoted_to.is_(None)

_IS_ACTIVE = IS_LISTED & ~topics.c.retired
# A name resolves within the first of these tiers that has a match.
_ACTIVE_TIERS = [
    _IS_ACTIVE & (topics.c.status == "known"),
    _IS_ACTIVE & topics.c.curated,
    _IS_ACTIVE,
]


class TopicNotFoundError(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(f"no topic has the id or is called {sanitize_text(name)}")
        self.name = name


class AmbiguousTopicError(NotFound):
    def __init__(self, name: str, ids: list[str]) -> None:
        super().__init__(f"several topics are called {name}: use one of the ids {', '.join(ids)}")
        self.name, self.ids = name, ids


def resolve_topic(
    connection: Connection, id_or_name: str, *, follow_promotion: bool = True
) -> TopicRecord:
    """Return the topic with the current or former id, or else the name, `id_or_name`.

    Names are case-insensitive. Their precedence is: known, curated, listed, and then small or
    retired topics. With `follow_promotion`, a promoted topic resolves to its known topic.

    Raise `TopicNotFoundError`, or `AmbiguousTopicError` for a tie in precedence.
    """
    id = sanitize_text(id_or_name)
    record = TOPICS.resolve(connection, [id]).get(id) or _resolve_name(connection, id_or_name)
    if follow_promotion and record.promoted_to:
        return resolve_topic(connection, record.promoted_to)
    return record


def find_topics_by_name(connection: Connection, name: str) -> list[TopicRecord]:
    """Return the listed topics that reserve `name`, known ones first, up to `MAX_CANDIDATES`."""
    return _select_by_name(connection, name, _IS_ACTIVE)


def _resolve_name(connection: Connection, name: str) -> TopicRecord:
    name = " ".join(remove_control_characters(replace_surrogates(name[:MAX_NAME_LENGTH])).split())
    for tier in (*_ACTIVE_TIERS, true()):
        records = _select_by_name(connection, name, tier)
        if len(records) > 1:
            raise AmbiguousTopicError(name, [record.id for record in records])
        if records:
            return records[0]
    raise TopicNotFoundError(name)


def _select_by_name(connection: Connection, name: str, tier: Condition) -> list[TopicRecord]:
    """Match `name` against names and, for known topics, against ids, which are training labels."""
    is_known = topics.c.status == "known"
    has_name = build_caseless_match(connection, topics.c.name, name, True)
    has_label = is_known & build_caseless_match(connection, topics.c.id, name, True)
    query = select(topics.c.id).where(tier, IS_CURRENT_TOPIC, has_name | has_label)
    ids = connection.scalars(query.order_by(is_known.desc()).limit(MAX_CANDIDATES)).all()
    records = TOPICS.get(connection, ids)
    return [records[id] for id in ids]

"""The checks that decisions share."""

from collections.abc import Iterable

from newsprism.clustering.records import TopicRecord
from newsprism.errors import Conflict, InvalidInput, NotFound
from newsprism.storage.articles import find_article_keys
from newsprism.storage.database import Connection
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.topic_resolution import (
    MAX_CANDIDATES,
    find_topics_by_name,
    resolve_topic,
)
from newsprism.storage.queries.topics import TopicStatus, find_topics
from newsprism.storage.schema.reading import MIN_SIZE
from newsprism.text.cleaning import remove_control_characters, replace_surrogates
from newsprism.text.headlines import MAX_HEADLINE_LENGTH
from newsprism.usecases.curation.errors import (
    MutedTargetError,
    PartialTopicNameError,
    TopicNameTakenError,
)
from newsprism.usecases.watches import is_topic_watched


def validate_name(name: str, subject: str = "topic") -> str:
    """Return `name` without control characters and with normalised whitespace."""
    name = " ".join(remove_control_characters(replace_surrogates(name)).split())
    if not 0 < len(name) <= MAX_HEADLINE_LENGTH + 1:  # A truncated headline has an ellipsis.
        raise InvalidInput(f"a {subject}'s name needs 1 to {MAX_HEADLINE_LENGTH} characters")
    return name


def resolve_discovered_topic(connection: Connection, id_or_name: str) -> TopicRecord:
    record = resolve_topic(connection, id_or_name)
    if record.status == "known":
        raise Conflict(f"{record.name} is a known topic, and this action needs a discovered one")
    return record


def resolve_article_key(connection: Connection, key_or_id: str) -> str:
    """Return the key of the only article that has the key or id `key_or_id`."""
    key_or_id = remove_control_characters(replace_surrogates(key_or_id))
    keys = find_article_keys(connection, key_or_id, limit=2)
    if not keys:
        raise NotFound(f"no article has the key or the id {key_or_id[:100]}")
    if len(keys) > 1:
        raise InvalidInput(f"several articles have the id {key_or_id}: use a key from `export`")
    return keys[0]


def check_name_is_free(connection: Connection, name: str, topic_id: str) -> None:
    if any(record.id != topic_id for record in find_topics_by_name(connection, name)):
        raise TopicNameTakenError(name)


def check_name_is_complete(
    connection: Connection, name: str, status: TopicStatus | None = None
) -> None:
    """Raise `PartialTopicNameError` if `name` is only part of the names of listed topics.

    With `status`, only the topics that have it are compared.
    """
    matches = find_topics(Reader(connection), name, MAX_CANDIDATES, status)
    listed = [topic for topic in matches if topic.status == "known" or topic.articles >= MIN_SIZE]
    if listed and not find_topics_by_name(connection, name):
        raise PartialTopicNameError(name, [topic.name for topic in listed])


def check_watches_stay_active(
    connection: Connection, sources: Iterable[TopicRecord], target: TopicRecord
) -> None:
    """Raise `MutedTargetError` if `target` is muted, and one of `sources` is watched and is not."""
    if target.muted:
        for source in sources:
            if not source.muted and is_topic_watched(Reader(connection), source.id):
                raise MutedTargetError(source, target)

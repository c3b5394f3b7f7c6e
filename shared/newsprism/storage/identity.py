"""Matching incoming articles with stored ones, by the rule in `intake.identity`."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection, Text, bindparam, func, or_, select

from newsprism.core.events import Article, Embedded
from newsprism.core.stage import In
from newsprism.intake.identity import (
    COMPARED_BODY_LENGTH,
    Version,
    assign_distinct_key,
    compute_former_ids,
    create_version,
    get_base_id,
    resolve_identity,
)
from newsprism.storage.page_texts import keep_page_texts
from newsprism.storage.schema import article_texts as texts
from newsprism.storage.schema import articles as article_facts
from newsprism.storage.statements import select_in

# An article is compared with this many of the latest that share its id. An older one is matched
# only by its key or its exact text.
MAX_COMPARED_VERSIONS = 100

_VERSIONS = select(
    texts.c.key,
    texts.c.id,
    article_facts.c.source,
    texts.c.url,
    texts.c.title,
    func.substr(func.coalesce(texts.c.teaser, texts.c.body), 1, COMPARED_BODY_LENGTH),
    texts.c.published_at,
).join_from(texts, article_facts, texts.c.number == article_facts.c.number)
_SPLIT_PREFIX = bindparam("id", type_=Text) + "~"
# Each dialect has the prefix condition that its index on `id` supports.
_IS_SPLIT_ID = {
    "sqlite": texts.c.id.between(_SPLIT_PREFIX + "00000000", _SPLIT_PREFIX + "ffffffff"),
    "postgresql": texts.c.id.bool_op("^@")(_SPLIT_PREFIX.self_group()),
}
_VERSIONS_WITH_ID = {
    dialect: _VERSIONS.where(or_(texts.c.id == bindparam("id"), is_split_id))
    .order_by(texts.c.number.desc())
    .limit(MAX_COMPARED_VERSIONS)
    for dialect, is_split_id in _IS_SPLIT_ID.items()
}


def resolve_identities(connection: Connection, articles: Sequence[Article]) -> list[Article]:
    """Return `articles`, in order, with their storage keys.

    An unrelated text gets its own key, and a feed's entry keeps its stored key when its link or
    source has changed. The function is read-only and idempotent.
    """
    ids = {get_base_id(article.id) for article in articles}
    used_ids = {
        row.id for row in select_in(connection, select(texts.c.id).distinct(), texts.c.id, ids)
    }
    # A split id may be stored while its base is not, and only feeds give such ids.
    used_ids |= {
        get_base_id(article.id)
        for article in articles
        if article.from_feed or article.id not in ids
    }
    candidates = [article for article in articles if get_base_id(article.id) in used_ids]
    keys = {
        key for article in candidates for key in (article.key, assign_distinct_key(article).key)
    }
    by_key = {
        row.key: _decode_version(row) for row in select_in(connection, _VERSIONS, texts.c.key, keys)
    }

    stored: dict[str, list[Version]] = {}
    in_batch: dict[str, dict[str, Version]] = {}
    resolved = []
    for article in articles:
        id = get_base_id(article.id)
        batch_versions = in_batch.setdefault(id, {})
        if batch_versions or (
            id in used_ids and by_key.get(article.key) != create_version(article)
        ):
            if id not in stored:
                stored[id] = _read_versions_with_id(connection, id) if id in used_ids else []
            exact = (
                by_key[key]
                for key in (article.key, assign_distinct_key(article).key)
                if key in by_key
            )
            former = (
                row
                for old in compute_former_ids(article)
                for row in _read_versions_with_id(connection, old)
            )
            latest = {
                version.key: version for version in (*stored[id], *exact, *former)
            } | batch_versions
            article = resolve_identity(article, list(latest.values()))
        batch_versions[article.key] = create_version(article)
        resolved.append(article)
    return keep_page_texts(connection, resolved)


def resolve_event_identities(connection: Connection, batch: Sequence[In]) -> list[In]:
    """Return `batch` with `resolve_identities` applied to its articles."""
    articles = [event.article for event in batch if isinstance(event, Embedded)]
    resolved = iter(resolve_identities(connection, articles))
    return [
        replace(event, article=next(resolved)) if isinstance(event, Embedded) else event
        for event in batch
    ]


def _read_versions_with_id(connection: Connection, id: str) -> list[Version]:
    versions = map(
        _decode_version, connection.execute(_VERSIONS_WITH_ID[connection.dialect.name], {"id": id})
    )
    # An id can have the prefix of a split id without being one.
    return [version for version in versions if get_base_id(version.id) == id]


def _decode_version(row: Sequence[Any]) -> Version:
    key, id, source, url, title, body, published_at = row
    moment = datetime.fromisoformat(published_at) if published_at else None
    return Version(key, id, source, url, title, body, moment)

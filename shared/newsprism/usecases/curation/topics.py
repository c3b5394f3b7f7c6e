"""The decisions on topics and labels. A topic is given by its id, a former id or its name."""

from contextlib import suppress

from newsprism.core.events import Relabeling, TopicLabel
from newsprism.errors import Conflict, InvalidInput
from newsprism.storage.clusters import TOPICS
from newsprism.storage.curation.history import Decision, find_decision
from newsprism.storage.embedded import read_embedded
from newsprism.storage.labels import sync_discovered_labels
from newsprism.storage.queries.topic_resolution import TopicNotFoundError, resolve_topic
from newsprism.usecases.curation.context import DecisionContext, store_known_topics
from newsprism.usecases.curation.validation import (
    check_name_is_complete,
    check_name_is_free,
    check_watches_stay_active,
    resolve_article_key,
    resolve_discovered_topic,
    validate_name,
)

MAX_TRAINING_EXAMPLES = 500  # per promotion; keys are hashes, so the lowest are a uniform sample


def rename_topic(context: DecisionContext, topic: str, name: str) -> Decision:
    """Give `topic` a name that automatic naming never replaces."""
    name, record = validate_name(name), context.resolve_topic(topic)
    if record.status == "known":
        with context.state.database.read() as connection:
            check_name_is_free(connection, name, record.id)
        updater = context.prepare_model_change()
        updater.rename(record.id, name, context.id, context.get_model_version())
    transaction = context.begin_transaction()
    record = resolve_topic(transaction.connection, record.id)
    check_name_is_free(transaction.connection, name, record.id)
    transaction.pin_topic(record.id)
    transaction.update_topic(record.id, name=name)
    transaction.add_event("renamed", record.id)
    return transaction.finish("rename", record.id, f"Renamed “{record.name}” to “{name}”")


def mute_topic(context: DecisionContext, topic: str, muted: bool = True) -> Decision:
    """Exclude `topic` from lists, briefings and alerts or, without `muted`, include it again."""
    record, action = context.resolve_topic(topic), "mute" if muted else "unmute"
    transaction = context.begin_transaction()
    record = resolve_topic(transaction.connection, record.id)
    transaction.pin_topic(record.id)
    transaction.update_topic(record.id, muted=muted)
    transaction.add_event("muted" if muted else "unmuted", record.id)
    return transaction.finish(action, record.id, f"{action.title()}d “{record.name}”")


def merge_topics(
    context: DecisionContext, topic: str, into: str, confirm: bool = False
) -> Decision:
    """Merge two discovered topics, keeping the older id and the name and muting of `into`."""
    transaction = context.begin_transaction()
    source, target = (resolve_discovered_topic(transaction.connection, t) for t in (topic, into))
    if source.id == target.id:
        raise Conflict(f"cannot merge {source.name} into itself")
    if not confirm:
        check_watches_stay_active(transaction.connection, [source], target)
    older, younger = sorted((source, target), key=lambda record: record.seniority)
    keys = TOPICS.list_member_keys(transaction.connection, [younger.id])
    transaction.undo_record.members[younger.id] = keys
    transaction.pin_topic(older.id)
    first = min(older.first, younger.first)
    transaction.update_topic(older.id, name=target.name, muted=target.muted, first=first)
    transaction.update_topic(younger.id, status="merged", merged_into=older.id)
    transaction.move_members(keys, younger.id, older.id)
    size = older.size + younger.size
    transaction.add_event("merged", younger.id, into=older.id, name=target.name, size=size)
    transaction.add_event("renamed", older.id)
    return transaction.finish("merge", older.id, f"Merged “{source.name}” into “{target.name}”")


def promote_topic(
    context: DecisionContext, topic: str, name: str | None = None, confirm: bool = False
) -> Decision:
    """Train the model on a discovered topic, as the new or existing known topic `name`.

    `name` defaults to the topic's own. A repeated promotion returns the first one's decision.
    """
    with context.state.database.read() as connection:
        record = resolve_topic(connection, topic, follow_promotion=False)
        name = validate_name(name or record.name)
        if (
            record.promoted_to
            and name.casefold() in (record.name.casefold(), record.promoted_to.casefold())
            and (
                same := find_decision(connection, active=True, action="promote", subject=record.id)
            )
        ):
            return same
        record = resolve_discovered_topic(connection, record.id)
        keys = sorted(TOPICS.list_member_keys(connection, [record.id]))[:MAX_TRAINING_EXAMPLES]
        if not (examples := read_embedded(connection, keys)):
            raise Conflict(f"{record.name} has no stored articles to train on")
    if not confirm and name != record.name:
        store_known_topics(context.state, context.updater)
        with context.state.database.read() as connection:
            check_name_is_complete(connection, name, "known")
    updater = context.prepare_model_change()
    label = updater.teach(examples, name, context.id, context.get_model_version())
    assert label
    transaction = context.begin_transaction()
    connection = transaction.connection
    record = resolve_discovered_topic(connection, record.id)  # It may have merged during training.
    transaction.add_known_topic(label)
    target = transaction.get_topic(label.id)
    if not confirm:
        check_watches_stay_active(connection, [record], target)
    transaction.pin_topic(record.id)
    transaction.update_topic(record.id, promoted_to=target.id, name=target.name, muted=False)
    sync_discovered_labels(connection, TOPICS.list_member_keys(connection, [record.id]))
    transaction.add_event("promoted", record.id, name=target.name, into=target.id)
    description = f"Promoted “{record.name}” to the known topic “{target.name}”"
    return transaction.finish("promote", record.id, description)


def retire_topic(context: DecisionContext, topic: str) -> Decision:
    """Stop assigning a known topic to new articles. Stored articles keep it."""
    record = context.resolve_topic(topic)
    if record.status != "known" or record.retired:
        raise Conflict(f"{record.name} is not a known topic in use; mute it instead")
    context.prepare_model_change().retire(record.id, context.id, context.get_model_version())
    transaction = context.begin_transaction()
    transaction.update_topic(record.id, retired=True)
    transaction.add_event("retired", record.id)
    for id in transaction.list_promoted_ids(record.id):
        transaction.update_topic(id, status="closed")
    return transaction.finish("retire", record.id, f"Retired “{record.name}”")


def correct_article(
    context: DecisionContext, article: str, topic: str | None, confirm: bool = False
) -> Decision:
    """Set the topic of the article with the key or id `article`, and train the model on it.

    `topic` is a known topic, a discovered topic, the name of a new known topic, or None for none
    of the existing topics.
    """
    with context.state.database.read() as connection:
        key = resolve_article_key(connection, article)
        if not (examples := read_embedded(connection, [key])):
            raise InvalidInput(f"the article {key} has no stored vector to train on")
    target = known_topic = None
    if topic is not None:
        known_topic = validate_name(topic)
        with suppress(TopicNotFoundError):
            target = context.resolve_topic(topic)
            known_topic = target.id if target.status == "known" else None
        if not (target or confirm):
            with context.state.database.read() as connection:
                check_name_is_complete(connection, validate_name(topic))
    updater = context.prepare_model_change()
    label = updater.teach(examples, known_topic, context.id, context.get_model_version())
    transaction = context.begin_transaction()
    if label:
        transaction.add_known_topic(label)
        target = transaction.get_topic(label.id)
    else:
        if target:
            target = resolve_discovered_topic(transaction.connection, target.id)
        else:
            target = transaction.create_topic_for_article(key)
        transaction.pin_topic(target.id)
    if not confirm:
        sources = (
            resolve_topic(transaction.connection, source.id)
            for current in transaction.read_labels([key])
            for source in current.topics
        )
        check_watches_stay_active(transaction.connection, sources, target)
    revision, labels = examples[0].article.revision, [TopicLabel(target.id, "", 1.0)]
    relabeling = Relabeling(key, revision, "known" if label else "new", float(not label), labels)
    transaction.relabel_articles([relabeling], corrected_keys=[key])
    destination = f"“{target.name}”" if topic else "none of the topics"
    return transaction.finish("correct", key, f"Filed an article under {destination}")

"""Undoing a decision's effect on the articles that the model has labelled since."""

from collections.abc import Collection, Iterable
from statistics import mode

from msgspec.structs import replace

from newsprism.core.events import Relabeling, TopicLabel
from newsprism.storage.clusters import TOPICS
from newsprism.storage.curation.history import Definition, UndoRecord, list_definition_records
from newsprism.storage.curation.transaction import DecisionTransaction
from newsprism.storage.embedded import read_embedded
from newsprism.storage.labels import delete_known_topic, read_known_topic_scores
from newsprism.storage.statements import batched
from newsprism.usecases.curation.model_updater import ModelUpdater

BATCH_SIZE = 500  # articles


def withdraw_labels(
    transaction: DecisionTransaction,
    undo_record: UndoRecord,
    other_records: Iterable[UndoRecord],
    old_model: ModelUpdater,
    new_model: ModelUpdater,
) -> None:
    """Relabel the articles that have a known topic only because of the undone decision.

    `old_model` includes that decision, and `new_model` does not. Labels that a decision in
    `other_records` has set are kept. A known topic that the decision created is deleted.
    """
    connection = transaction.connection
    curated = {(old.key, old.revision) for other in other_records for old in other.labels}
    for id, record in TOPICS.get(connection, undo_record.topics).items():
        if record.status != "known":
            continue
        is_created = undo_record.has_created(id)
        after = 0 if is_created else undo_record.article_sequence
        scores = {
            key: score
            for key, revision, score in read_known_topic_scores(connection, id, after)
            if is_created or (key, revision) not in curated
        }
        relabelings = []
        for keys in batched(scores, BATCH_SIZE):
            items = read_embedded(connection, keys)
            # Comparing both models keeps a label with another cause, such as another `strictness`.
            pairs = zip(
                old_model.label_articles(items), new_model.label_articles(items), strict=True
            )
            relabelings += [
                replace(new, topics=new.topics or [TopicLabel("", "", scores[new.key])])
                for old, new in pairs
                if (is_created or _has_topic(old, id)) and not _has_topic(new, id)
            ]
        transaction.relabel_articles(_assign_unknown(transaction, undo_record, relabelings))
        if is_created:
            delete_known_topic(connection, id)


def compute_labels_without_topic(
    transaction: DecisionTransaction,
    model: ModelUpdater,
    definition: Definition,
    retained_keys: Collection[str],
) -> list[Relabeling]:
    """Return new labels for the articles of a redefined topic that are not in `retained_keys`.

    An article keeps its other known topics. Without any, it gets the labels that it had before the
    topic was defined, or else those of `model`. Unless it is rejected, it is left unchanged if it
    was corrected, or if `model` still gives it the topic because of a correction or a promotion.
    """
    connection, id = transaction.connection, definition.topic
    history = UndoRecord()
    for record in list_definition_records(connection, id):
        history.labels += [old for old in record.labels if not _has_topic(old, id)]
    originals = {(old.key, old.revision): old for old in history.labels}
    stored = read_known_topic_scores(connection, id, 0)
    relabelings, unassigned = [], []
    for keys in batched((key for key, _, _ in stored if key not in retained_keys), BATCH_SIZE):
        corrected_keys = set(transaction.find_corrected_keys(keys))
        current = {old.key: old for old in transaction.read_labels(keys)}
        for new in model.label_articles(read_embedded(connection, keys)):
            is_retained = new.key in corrected_keys or _has_topic(new, id)
            if is_retained and new.key not in definition.rejected:
                continue
            old, new = current[new.key], _remove_topic(new, id)
            if len(old.topics) > 1:
                relabelings.append(_remove_topic(old, id))
            elif original := originals.get((old.key, old.revision)):
                relabelings.append(original)
            elif new.topics:
                relabelings.append(new)
            else:
                novelty = new.novelty if new.status == "new" else 1.0
                unassigned.append(replace(old, status="new", novelty=novelty))
    return relabelings + _assign_unknown(transaction, history, unassigned)


def _remove_topic(relabeling: Relabeling, topic_id: str) -> Relabeling:
    topics = [label for label in relabeling.topics if label.id != topic_id]
    return replace(relabeling, topics=topics)


def _assign_unknown(
    transaction: DecisionTransaction, undo_record: UndoRecord, relabelings: list[Relabeling]
) -> list[Relabeling]:
    """Return `relabelings`, with the articles of no known topic in one discovered topic.

    That is the topic from which the decision took the most articles, or else a new one.
    """
    known = [new for new in relabelings if new.status == "known"]
    if unknown := [new for new in relabelings if new.status == "new"]:
        origins = [id for id, fields in undo_record.topics.items() if "promoted_to" in fields]
        origins += [old.topics[0].id for old in undo_record.labels if old.status == "new"]
        id = mode(origins) if origins else transaction.create_topic_for_article(unknown[0].key).id
        unknown = [replace(new, topics=[replace(new.topics[0], id=id)]) for new in unknown]
    return [*known, *unknown]


def _has_topic(relabeling: Relabeling, topic_id: str) -> bool:
    return any(label.id == topic_id for label in relabeling.topics)

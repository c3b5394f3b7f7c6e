"""The history of decisions, and undoing one."""

from newsprism.errors import Conflict
from newsprism.storage.articles import get_article_numbers
from newsprism.storage.clusters import TOPICS
from newsprism.storage.curation import history
from newsprism.storage.curation.history import Decision, UndoRecord
from newsprism.storage.curation.story_transaction import StoryTransaction
from newsprism.storage.curation.transaction import DecisionTransaction
from newsprism.storage.database import Connection
from newsprism.storage.entities.decisions import EntityEditor
from newsprism.storage.labels import sync_discovered_labels
from newsprism.storage.queries.articles import read_articles
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.views import Page
from newsprism.usecases.curation.context import DecisionContext
from newsprism.usecases.curation.errors import DecisionNotFoundError, DependentDecisionError
from newsprism.usecases.curation.label_withdrawal import withdraw_labels
from newsprism.usecases.curation.story_undo import has_story_dependency, restore_stories

_PIN_FIELDS = {"curated", "status"}  # Every decision sets these fields of its topic.
_STRUCTURAL_FIELDS = {"first", "merged_into", "promoted_to", "retired"}


def list_history(reader: Reader, skip: int = 0, limit: int = 50) -> Page[Decision]:
    """Return a page of decisions, the latest first, with the headlines of their stored articles."""
    decisions = history.list_decisions(reader.connection, skip=skip, limit=limit)
    numbers = get_article_numbers(reader.connection, {entry.subject for entry in decisions})
    views = read_articles(reader, list(numbers.values()))
    headlines = {view.article.key: view.headline for view in views}
    for decision in decisions:
        decision.headline = headlines.get(decision.subject)
    return Page(decisions, history.count_decisions(reader.connection), skip, 0)


def undo_decision(context: DecisionContext, reference: str | None = None) -> Decision:
    """Undo the decision with the number or command id `reference`, or else the latest one."""
    with context.state.database.read() as connection:
        decision = _resolve_decision(connection, reference)
        undo_record, _ = _read_undo_records(connection, decision)
    updater = context.updater
    if undo_record.taught:
        updater = context.prepare_model_change()
        updater.undo(decision.id, context.get_model_version())

    transaction = context.begin_transaction()
    connection = transaction.connection
    # Another process may have added a decision, or scrubbed this one's description, meanwhile.
    decision = history.find_decision(connection, id=decision.id) or decision
    undo_record, other_records = _read_undo_records(connection, decision)
    if undo_record.entities:
        EntityEditor(connection).undo(undo_record.entities)
    _restore_topics(transaction, undo_record, other_records)
    if undo_record.stories:
        stories = StoryTransaction(transaction, context.state.settings.name_language)
        restore_stories(stories, undo_record, other_records)
    corrected_keys = undo_record.corrected_keys
    if corrected_keys is None:
        corrections = history.list_decisions(connection, active=True, action="correct")
        corrected_keys = [other.subject for other in corrections if other.id != decision.id]
    transaction.relabel_articles(undo_record.labels, set(corrected_keys))
    if decision.action in ("promote", "define", "redefine", "correct"):
        withdraw_labels(transaction, undo_record, other_records, context.updater, updater)
    for id, record in TOPICS.get(connection, undo_record.topics).items():
        if record.status == "live" and not record.size:  # The undone correction created it.
            transaction.update_topic(id, status="closed")
    history.mark_undone(connection, decision.number, transaction.number)
    return transaction.finish("undo", decision.subject, f"Undid: {decision.description}")


def _resolve_decision(connection: Connection, reference: str | None) -> Decision:
    if reference is None:
        decision = history.find_decision(connection, active=True)
    else:
        decision = history.find_decision(connection, id=history.derive_decision_id(reference))
        if not decision and reference.isascii() and reference.isdigit() and len(reference) < 10:
            decision = history.find_decision(connection, number=int(reference))
    if decision is None:
        raise DecisionNotFoundError(reference)
    return decision


def _read_undo_records(
    connection: Connection, decision: Decision
) -> tuple[UndoRecord, list[UndoRecord]]:
    """Return the undo record of `decision`, and those of the other active decisions.

    Raise `Conflict` if the decision is not active, or a later one depends on it.
    """
    records, number = history.read_undo_records(connection), decision.number
    if (record := records.pop(number, None)) is None:
        reason = "has been undone already" if decision.undone else "cannot be undone"
        raise Conflict(f"decision {number} {reason}")
    for later_number in sorted(records, reverse=True):
        if later_number > number and _depends_on(records[later_number], record):
            raise DependentDecisionError(number, later_number)
    return record, list(records.values())


def _depends_on(later: UndoRecord, earlier: UndoRecord) -> bool:
    if later.entities and earlier.entities:
        return not later.entities.subjects.isdisjoint(earlier.entities.subjects)
    if has_story_dependency(later, earlier):
        return True
    if later.definition and earlier.definition and later.definition.topic in earlier.topics:
        return True
    for id in earlier.topics.keys() & later.topics.keys():
        earlier_fields = earlier.topics[id].keys() - _PIN_FIELDS
        later_fields = later.topics[id].keys() - _PIN_FIELDS
        if earlier_fields & later_fields or (earlier_fields | later_fields) & _STRUCTURAL_FIELDS:
            return True
    if any(earlier.has_created(label.id) for old in later.labels for label in old.topics):
        return True  # Undoing the later decision would restore a topic that no longer exists.
    return not {old.key for old in earlier.labels}.isdisjoint(old.key for old in later.labels)


def _restore_topics(
    transaction: DecisionTransaction, undo_record: UndoRecord, other_records: list[UndoRecord]
) -> None:
    """Restore the topics' fields and members. A topic that another decision pinned stays pinned."""
    connection = transaction.connection
    pinned_ids = {id for other in other_records for id in other.topics}
    records = TOPICS.get(connection, undo_record.topics)
    for id in records:
        fields = undo_record.topics[id]
        if id in pinned_ids and "merged_into" not in fields:
            fields = {name: value for name, value in fields.items() if name not in _PIN_FIELDS}
        transaction.update_topic(id, **fields)
    for id, record in records.items():
        restored = transaction.get_topic(id)
        transaction.add_event("retired" if restored.retired else "restored", id)
        if restored.promoted_to:
            transaction.add_event("promoted", id, into=restored.promoted_to)
        elif record.promoted_to:
            keys = TOPICS.list_member_keys(connection, [id])
            sync_discovered_labels(connection, keys)
            transaction.add_label_events(keys)
    for id, moved_keys in undo_record.members.items():
        if id in records and (target := records[id].merged_into):
            keys = sorted(set(moved_keys) & set(TOPICS.list_member_keys(connection, [target])))
            transaction.move_members(keys, target, id)
            transaction.add_label_events(keys)

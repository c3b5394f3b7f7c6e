"""Decisions about entities and tone. They share the history and the undo of other decisions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import uuid4

from newsprism.errors import Conflict, InvalidInput, NotFound
from newsprism.linking.records import ID_LENGTH, Entity
from newsprism.storage.articles import get_article_numbers
from newsprism.storage.curation.history import Decision, read_undo_records
from newsprism.storage.curation.transaction import DecisionTransaction
from newsprism.storage.entities.decisions import EntityEditor
from newsprism.storage.entities.lookup import EntityLookup
from newsprism.storage.entities.mentions import read_mentions
from newsprism.text.cleaning import remove_control_characters, replace_surrogates
from newsprism.text.query.tone import parse_tone
from newsprism.text.spelling_keys import MAX_SPELLING_LENGTH, normalize_spelling
from newsprism.usecases.curation.curator import Curator
from newsprism.usecases.curation.errors import DecisionNotFoundError
from newsprism.usecases.curation.validation import resolve_article_key

AUTOMATIC_TONE = "automatic"


def rename_entity(curator: Curator, reference: str, name: str) -> Decision:
    """Give an entity a name that automatic naming never replaces."""
    name = _clean_text(name)
    if not normalize_spelling(name) or len(name) > MAX_SPELLING_LENGTH:
        raise InvalidInput(f"an entity's name needs 1 to {MAX_SPELLING_LENGTH} letters or digits")
    with _begin_decision(curator) as (transaction, editor):
        entity = _resolve_entity(transaction, editor, reference)
        description = f"Renamed the entity “{entity.name}” to “{name}”"
        editor.rename_entity(entity, name)
        return transaction.finish("rename_entity", entity.id, description)


def merge_entities(curator: Curator, reference: str, into: str) -> Decision:
    """Make two entities one, with the id of the older. A location merges only with a location."""
    with _begin_decision(curator) as (transaction, editor):
        source, target = (_resolve_entity(transaction, editor, name) for name in (reference, into))
        if source is target:
            raise Conflict(f"both names already belong to the entity {source.name}")
        if (source.type == "location") != (target.type == "location"):
            raise Conflict(f"only one of {source.name} and {target.name} is a location")
        description = f"Merged the entities “{source.name}” and “{target.name}”"
        merged = editor.merge_entities(source, target)
        return transaction.finish("merge_entities", merged.id, description)


def split_entity(curator: Curator, reference: str, spellings: Sequence[str]) -> Decision:
    """Move `spellings` of an entity, with their articles, to a new one."""
    with _begin_decision(curator) as (transaction, editor):
        parent = _resolve_entity(transaction, editor, reference)
        by_key = {normalize_spelling(spelling.text): spelling for spelling in parent.spellings}
        requested = {normalize_spelling(text): text for text in map(_clean_text, spellings)}
        if unknown := [text for key, text in requested.items() if key not in by_key]:
            raise NotFound(f"{parent.name} has no spelling {unknown[0][:MAX_SPELLING_LENGTH]}")
        if not 0 < len(requested) < len(by_key):
            raise InvalidInput(f"a split needs some of the spellings of {parent.name}, but not all")
        moved = [by_key[key] for key in requested]
        entity = editor.split_entity(parent, moved, transaction.id[:ID_LENGTH])
        description = f"Split the entity “{entity.name}” from “{parent.name}”"
        return transaction.finish("split_entity", entity.id, description)


def override_tone(curator: Curator, article: str, reference: str, tone: str) -> Decision:
    """Set an article's tone towards an entity. `AUTOMATIC_TONE` restores the model's verdict."""
    label = None if tone == AUTOMATIC_TONE else parse_tone(tone)
    with _begin_decision(curator) as (transaction, editor):
        connection = transaction.connection
        key = resolve_article_key(connection, article)
        numbers = get_article_numbers(connection, [key])
        mentions = read_mentions(connection, numbers.values()).get(numbers[key], [])
        for entity in EntityLookup(connection).find_entities(reference):
            ids = {spelling.id for spelling in entity.spellings}
            overrides = {item.spelling: label for item in mentions if item.referent in ids}
            if overrides and entity.type != "location":
                editor.set_overrides(key, overrides)
                description = f"Set an article's tone towards “{entity.name}” to {label or tone}"
                return transaction.finish("override_tone", key, description)
        name = _clean_text(reference)[:MAX_SPELLING_LENGTH]
        raise NotFound(f"the article names no person or organisation {name}")


def undo_entity_decision(curator: Curator, decision: str | None = None) -> Decision:
    """Undo the decision with the number `decision`, or else the latest about entities or tone."""
    if decision is None:
        with curator.state.database.read() as connection:
            records = read_undo_records(connection)
        if not (numbers := [number for number, record in records.items() if record.entities]):
            raise DecisionNotFoundError(None)
        decision = str(max(numbers))
    return curator.apply_action("undo", decision=decision)


@contextmanager
def _begin_decision(curator: Curator) -> Iterator[tuple[DecisionTransaction, EntityEditor]]:
    with curator.begin_decision(uuid4().hex) as context:
        transaction = context.begin_transaction()
        editor = EntityEditor(transaction.connection)
        transaction.undo_record.entities = editor.undo_record
        yield transaction, editor


def _resolve_entity(
    transaction: DecisionTransaction, editor: EntityEditor, reference: str
) -> Entity:
    return editor.get_entity(EntityLookup(transaction.connection).resolve_entity(reference).id)


def _clean_text(text: str) -> str:
    return " ".join(remove_control_characters(replace_surrogates(text)).split())

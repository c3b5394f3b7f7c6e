"""Undoing a decision on stories."""

from collections.abc import Sequence

from newsprism.storage.clusters import STORIES
from newsprism.storage.curation.history import UndoRecord
from newsprism.storage.curation.story_articles import select_with_copies
from newsprism.storage.curation.story_transaction import StoryTransaction


def has_story_dependency(later: UndoRecord, earlier: UndoRecord) -> bool:
    """Return whether `later` must be undone before `earlier`."""
    for id in earlier.stories.keys() & later.stories.keys():
        earlier_fields, later_fields = earlier.stories[id].keys(), later.stories[id].keys()
        if earlier_fields & later_fields or "merged_into" in earlier_fields | later_fields:
            return True
    return not _get_moved_keys(earlier).isdisjoint(_get_moved_keys(later))


def restore_stories(
    transaction: StoryTransaction, undo_record: UndoRecord, other_records: Sequence[UndoRecord]
) -> None:
    """Restore the stories' fields, and return the moved articles with their later copies.

    A story stays curated if a decision in `other_records` involves it. Deleted stories are skipped.
    """
    connection = transaction.connection
    records = STORIES.get(connection, undo_record.stories)
    created_ids = {id for id in records if undo_record.stories[id].get("merged_into")}
    for id, record in records.items():
        fields = undo_record.stories[id]
        if fields and id not in created_ids:
            transaction.update_story(record, **fields)
            transaction.add_event("restored", record)
    for origin_id, target_id, moved_keys in undo_record.story_moves:
        if origin_id not in records or target_id not in records:
            continue
        origin, target = records[origin_id], records[target_id]
        if target_id in created_ids:
            transaction.merge_stories(target, origin)
        else:
            after = undo_record.article_sequence
            keys = select_with_copies(connection, target_id, set(moved_keys), after)
            transaction.move_articles(keys, target, origin)
    curated_ids = {id for other in other_records for id in other.stories}
    for id, record in records.items():
        transaction.replace_stale_name(record)
        transaction.update_story(record, curated=id in curated_ids)
    transaction.write_events()


def _get_moved_keys(undo_record: UndoRecord) -> set[str]:
    return {key for _, _, keys in undo_record.story_moves for key in keys}

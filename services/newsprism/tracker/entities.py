"""The tracker's entity linking and its state between batches."""

from collections.abc import Sequence

from newsprism.clustering.changes import Change, Merged, Reassigned
from newsprism.clustering.records import StoryRecord
from newsprism.core.events import Classified, EntityLabel
from newsprism.linking.linker import Linker
from newsprism.linking.records import LinkedMention, build_entity_labels
from newsprism.linking.window import Window
from newsprism.storage.articles import get_article_numbers
from newsprism.storage.database import Connection
from newsprism.storage.entities.deletion import delete_unused_spellings
from newsprism.storage.entities.mentions import read_mentions, write_mentions
from newsprism.storage.entities.registry import open_registry, read_entities_version, save_registry
from newsprism.storage.entities.window import load_window, read_window_epoch


class EntityTracker:
    """Links each batch's articles on a snapshot, and stores the result in a later transaction."""

    def __init__(self, name_language: str, learns: bool) -> None:
        """Without `learns`, as for a preview, stored articles are no evidence for new links."""
        self._name_language, self._learns = name_language, learns
        self._window = Window()
        self._window_epoch: int | None = None

    def begin_batch(self, connection: Connection, items: Sequence[Classified]) -> None:
        if self._learns and (epoch := read_window_epoch(connection)) != self._window_epoch:
            self._window, self._window_epoch = load_window(connection), epoch
        self._version, self._change_count = read_entities_version(connection), 0
        self._linker = Linker(open_registry(connection, self._name_language), self._window)
        self._linker.prefetch(mention for item in items for mention in item.embedding.mentions)
        numbers = get_article_numbers(connection, (item.article.key for item in items))
        stored = read_mentions(connection, numbers.values())
        self._previous = {key: stored.get(number, []) for key, number in numbers.items()}
        self._mentions: dict[str, list[LinkedMention]] = {}
        self._replaced_spelling_ids: set[str] = set()

    def is_current(self, connection: Connection) -> bool:
        """Return whether no other writer has changed an entity since the snapshot."""
        return read_entities_version(connection) == self._version

    def apply_story_changes(self, changes: Sequence[Change[StoryRecord]]) -> None:
        """Apply those of the batch's `changes` that have not been applied yet."""
        for change in changes[self._change_count :]:
            if isinstance(change, Merged):
                self._window.merge_stories(change.absorbed.id, change.record.id)
            elif isinstance(change, Reassigned):
                self._window.move_articles((item.key for item in change.members), change.record.id)
        self._change_count = len(changes)

    def link_article(self, item: Classified, story_id: str, time: int) -> list[EntityLabel]:
        """Return the entities of `item`. An edit keeps the tone overrides of its names."""
        key, registry = item.article.key, self._linker.registry
        registry.time = time
        mentions = self._linker.link_article(
            key, story_id, item.article.language, item.embedding.passage, item.embedding.mentions
        )
        previous = self._mentions.get(key, self._previous.get(key, []))
        overrides = {old.spelling: old.override for old in previous}
        self._replaced_spelling_ids.update(overrides)
        for mention in mentions:
            mention.override = overrides.get(mention.spelling)
        self._mentions[key] = mentions
        return build_entity_labels(mentions, registry.get_owner)

    def write(self, connection: Connection) -> None:
        """Store the batch's mentions, after its articles."""
        if not self._mentions:
            return
        registry = self._linker.registry
        save_registry(connection, registry)
        numbers = get_article_numbers(connection, self._mentions)
        write_mentions(connection, {numbers[key]: group for key, group in self._mentions.items()})
        delete_unused_spellings(connection, self._replaced_spelling_ids, registry.time)

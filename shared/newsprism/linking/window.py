"""The latest articles in memory, indexed by story, entity, spelling and sound."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from heapq import nlargest
from typing import NamedTuple

from newsprism.linking.similarity import compute_sound_key

WINDOW_SIZE = 20_000  # articles


class WindowMention(NamedTuple):
    text: str
    spelling: str
    referent: str
    entity: str


@dataclass(slots=True)
class WindowArticle:
    key: str
    story: str
    language: str
    mentions: list[WindowMention]

    @property
    def entity_ids(self) -> set[str]:
        return {mention.entity for mention in self.mentions}


@dataclass(slots=True)
class Coverage:
    """The articles of one story in one language."""

    article_count: int = 0
    entity_counts: Counter[str] = field(default_factory=Counter)


class _Postings(dict[str, set[int]]):
    def update_entry(self, keys: Iterable[str], position: int, is_added: bool) -> None:
        for key in keys:
            if is_added:
                self.setdefault(key, set()).add(position)
            else:
                self[key].remove(position)
                if not self[key]:
                    del self[key]


class Window:
    """The last `size` articles. Its answers depend only on those articles and their order."""

    def __init__(self, articles: Iterable[WindowArticle] = (), size: int = WINDOW_SIZE) -> None:
        self.coverage: dict[str, dict[str, Coverage]] = defaultdict(dict)  # by story and language
        self._size, self._next_position, self._first_position = size, 0, 0
        self._articles: dict[int, WindowArticle] = {}
        self._positions: dict[str, int] = {}
        self._by_story, self._by_entity, self._by_spelling = _Postings(), _Postings(), _Postings()
        self._by_sound = _Postings()
        for article in articles:
            self.add_article(article)

    def add_article(self, article: WindowArticle) -> None:
        """Append `article`, and evict an earlier revision of it or else the oldest article."""
        if article.key in self._positions:
            self._evict(self._positions[article.key])
        while len(self._articles) >= self._size:
            if self._first_position in self._articles:
                self._evict(self._first_position)
            self._first_position += 1
        position = self._positions[article.key] = self._next_position
        self._articles[position] = article
        self._next_position += 1
        self._update_indexes(position, True)

    def move_articles(self, keys: Iterable[str], story: str) -> None:
        for article in self._reindex(
            self._positions[key] for key in keys if key in self._positions
        ):
            article.story = story

    def merge_stories(self, source: str, target: str) -> None:
        for article in self._reindex(self._by_story.get(source, ())):
            article.story = target

    def merge_entities(self, source: str, target: str) -> None:
        for article in self._reindex(self._by_entity.get(source, ())):
            article.mentions = [
                mention._replace(entity=target) if mention.entity == source else mention
                for mention in article.mentions
            ]

    def list_by_story(self, story: str, limit: int) -> list[WindowArticle]:
        return self._list_latest(self._by_story.get(story, ()), limit)

    def list_by_entity(self, id: str, limit: int) -> list[WindowArticle]:
        return self._list_latest(self._by_entity.get(id, ()), limit)

    def list_by_spelling(self, id: str, limit: int) -> list[WindowArticle]:
        return self._list_latest(self._by_spelling.get(id, ()), limit)

    def list_by_sound(self, text: str, limit: int) -> list[WindowArticle]:
        """Return the latest articles with a mention that has the sound key of `text`."""
        return self._list_latest(self._by_sound.get(compute_sound_key(text), ()), limit)

    def count_articles(self, *entity_ids: str) -> int:
        """Count the articles that name all of `entity_ids`."""
        first, *others = (self._by_entity.get(id, set()) for id in entity_ids)
        return len(first.intersection(*others) if others else first)

    def _list_latest(self, positions: Iterable[int], limit: int) -> list[WindowArticle]:
        return [self._articles[position] for position in nlargest(limit, positions)]

    def _reindex(self, positions: Iterable[int]) -> Iterator[WindowArticle]:
        """Yield each article for the caller to change, and index it again afterwards."""
        for position in list(positions):
            self._update_indexes(position, False)
            yield self._articles[position]
            self._update_indexes(position, True)

    def _evict(self, position: int) -> None:
        self._update_indexes(position, False)
        del self._positions[self._articles.pop(position).key]

    def _update_indexes(self, position: int, is_added: bool) -> None:
        article = self._articles[position]
        entity_ids, spelling_ids = article.entity_ids, {item.spelling for item in article.mentions}
        self._by_story.update_entry([article.story], position, is_added)
        self._by_entity.update_entry(entity_ids, position, is_added)
        self._by_spelling.update_entry(spelling_ids, position, is_added)
        sound_keys = {compute_sound_key(item.text) for item in article.mentions}
        self._by_sound.update_entry(sound_keys, position, is_added)
        languages, step = self.coverage[article.story], 1 if is_added else -1
        coverage = languages.get(article.language) or languages.setdefault(
            article.language, Coverage()
        )
        coverage.article_count += step
        for id in entity_ids:
            coverage.entity_counts[id] += step
            if not coverage.entity_counts[id]:
                del coverage.entity_counts[id]
        if not coverage.article_count:
            del languages[article.language]
        if not languages:
            del self.coverage[article.story]

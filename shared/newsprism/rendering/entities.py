"""Entities and tone as text, as spreadsheet cells and as the Entities sheet of a workbook."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from newsprism.core.events import EntityLabel, Labeled
from newsprism.text.query.tone import TONE_LABELS

if TYPE_CHECKING:
    from newsprism.storage.queries.entities import EntityCount
    from newsprism.storage.queries.tones import ToneCounts

MAX_LISTED_CO_MENTIONS = 5


def format_tone_counts(tone: ToneCounts) -> str:
    return ", ".join(f"{getattr(tone, label):,} {label}" for label in TONE_LABELS)


def format_entity_counts(counts: Iterable[EntityCount]) -> str:
    return ", ".join(f"{count.name} ({count.articles:,})" for count in counts)


def build_entity_cells(article: Labeled) -> dict[str, str | None]:
    """Return the cells that list an article's entities, by column."""
    names: dict[str, list[str]] = {"entities": [], "negative_towards": [], "positive_towards": []}
    for entity in article.entities:
        names["entities"].append(entity.name)
        if entity.tone and entity.tone.label != "neutral":
            names[f"{entity.tone.label}_towards"].append(entity.name)
    return {column: "; ".join(values) or None for column, values in names.items()}


class EntitySheet:
    """Aggregates the entities of a workbook's own articles."""

    def __init__(self) -> None:
        self._labels: dict[str, EntityLabel] = {}
        self._tones: dict[str, Counter[str | None]] = defaultdict(Counter)
        self._co_mentions: dict[str, Counter[str]] = defaultdict(Counter)

    def add_article(self, article: Labeled) -> None:
        rated_ids = [entity.id for entity in article.entities if entity.tone]
        for entity in article.entities:
            self._labels[entity.id] = entity
            self._tones[entity.id][entity.tone.label if entity.tone else None] += 1
            self._co_mentions[entity.id].update(id for id in rated_ids if id != entity.id)

    def build_sheet(self) -> tuple[list[str], Iterable[list[Any]]]:
        ranking = sorted(self._labels.values(), key=lambda label: -self._tones[label.id].total())
        columns = ["entity", "type", "articles", *TONE_LABELS, "named_with", "entity_id"]
        return columns, map(self._build_row, ranking)

    def _build_row(self, entity: EntityLabel) -> list[Any]:
        tones = self._tones[entity.id]
        counts = [tones[label] if entity.tone else None for label in TONE_LABELS]
        others = self._co_mentions[entity.id].most_common(MAX_LISTED_CO_MENTIONS)
        named_with = "; ".join(f"{self._labels[id].name} ({count})" for id, count in others)
        return [entity.name, entity.type, tones.total(), *counts, named_with or None, entity.id]

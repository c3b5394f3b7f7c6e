"""The tone of articles towards the names in a filter, and the sentence behind each verdict."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Self

from msgspec import Struct
from sqlalchemy import select

from newsprism.core.events import Tone, ToneLabel
from newsprism.core.events.entities import get_tone_precedence
from newsprism.storage.entities.mentions import read_mentions, read_owners
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.sql import build_in_condition, disable_index
from newsprism.storage.schema import article_texts, articles
from newsprism.storage.schema.entities import article_entities
from newsprism.storage.statements import select_in
from newsprism.text.sentence_spans import find_sentence_with

_PRECEDENCE = "neutral", "positive", "negative"  # of an article's tones towards several names


class ToneCounts(Struct):
    """Article counts by tone."""

    negative: int = 0
    neutral: int = 0
    positive: int = 0

    @classmethod
    def from_labels(cls, labels: Iterable[ToneLabel]) -> Self:
        return cls(**{str(label): count for label, count in Counter(labels).items()})

    @property
    def total(self) -> int:
        return self.negative + self.neutral + self.positive


class ArticleTone(NamedTuple):
    time: int
    label: ToneLabel


class ToneVerdict(Struct):
    """An article's tone towards one entity, with its evidence."""

    entity: str
    name: str
    spelling: str  # as `sentence` writes it
    tone: Tone
    overridden: bool  # A person has set `tone`.
    sentence: str


def resolve_subject_ids(reader: Reader, filter: Filter) -> list[str] | None:
    """Return the ids of the entities that `filter` names, or None if it has no name."""
    return reader.entities.resolve_targets(reader.list_tone_targets(filter))


def read_article_tones(
    reader: Reader, filter: Filter, entity_ids: list[str] | None = None
) -> dict[int, ArticleTone]:
    """Return each matching article's tone towards `entity_ids` or the names in `filter`.

    Without a name, any entity counts. An article is negative if it is so towards one of them,
    and otherwise positive likewise. One that tags none of them is omitted.
    """
    labels, ids = article_entities.c, entity_ids or resolve_subject_ids(reader, filter)
    matches = select(articles.c.number).where(reader.build_condition(filter))
    query = select(labels.number, labels.time, labels.tone)
    query = query.where(labels.number.in_(matches), labels.tone.is_not(None))
    if ids is not None:
        entity = disable_index(reader.connection, labels.entity)
        query = query.where(build_in_condition(reader.connection, entity, ids))
    rows = sorted(reader.connection.execute(query), key=lambda row: _PRECEDENCE.index(row.tone))
    return {number: ArticleTone(time, tone) for number, time, tone in rows}


def count_tones_by_interval(
    tones: Iterable[ArticleTone], edges: Sequence[float]
) -> list[ToneCounts]:
    """Return a histogram of `tones`, with a bin between each two Unix times in `edges`."""
    bins: list[list[ToneLabel]] = [[] for _ in edges[1:]]
    for time, label in tones:
        if 0 <= (index := bisect_right(edges, time) - 1) < len(bins):
            bins[index].append(label)
    return list(map(ToneCounts.from_labels, bins))


def read_tone_verdicts(
    reader: Reader, numbers: Collection[int], entity_ids: Collection[str] | None = None
) -> dict[int, list[ToneVerdict]]:
    """Return each article's verdicts on `entity_ids`, or else on all its entities, by number."""
    mentions = read_mentions(reader.connection, numbers)
    owners = read_owners(reader.connection, mentions.values())
    texts = select(*article_texts.c["number", "title", "body", "passage"])
    verdicts: dict[int, list[ToneVerdict]] = {number: [] for number in numbers}
    for row in select_in(reader.connection, texts, article_texts.c.number, mentions):
        ranked = sorted(mentions[row.number], key=lambda m: get_tone_precedence(m.effective_tone))
        decisive = {owners[mention.referent].id: mention for mention in ranked}
        for id in dict.fromkeys(owners[mention.referent].id for mention in mentions[row.number]):
            mention = decisive[id]
            if (tone := mention.effective_tone) and (entity_ids is None or id in entity_ids):
                sentence = find_sentence_with(mention.text, row.passage or row.title, mention.start)
                sentence = sentence or find_sentence_with(mention.text, f"{row.title}\n{row.body}")
                name, is_overridden = owners[mention.referent].name, mention.override is not None
                verdict = ToneVerdict(id, name, mention.text, tone, is_overridden, sentence)
                verdicts[row.number].append(verdict)
    return verdicts

"""Defining a known topic from a description and a few answers, and editing that definition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from newsprism.core.arrays import Floats
from newsprism.core.events import Embedded, Relabeling, TopicLabel
from newsprism.core.events.articles import MAX_KNOWN_NOVELTY
from newsprism.errors import Conflict, InvalidInput
from newsprism.models.questions import select_questions
from newsprism.storage.articles import get_article_numbers
from newsprism.storage.curation.history import Decision, Definition, list_definition_records
from newsprism.storage.embedded import get_article_keys, read_embedded
from newsprism.storage.opening import State
from newsprism.storage.queries.articles import export_articles, get_article, list_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.queries.semantic import Embed
from newsprism.storage.queries.topic_resolution import find_topics_by_name, resolve_topic
from newsprism.storage.queries.views import ArticleView
from newsprism.storage.statements import batched
from newsprism.text.query.matching import matches_query
from newsprism.usecases.curation.curator import Curator
from newsprism.usecases.curation.errors import TopicNameTakenError
from newsprism.usecases.curation.label_withdrawal import compute_labels_without_topic
from newsprism.usecases.curation.model_updater import Scorer
from newsprism.usecases.curation.validation import resolve_article_key, validate_name

LATEST_SAMPLE_SIZE, NEAREST_SAMPLE_SIZE = 4000, 1000  # unlabelled articles
MAX_DESCRIPTION_LENGTH = 1000
MAX_ANSWERS = 500
MAX_TOPICS_PER_ARTICLE = 3
BATCH_SIZE = 2000  # articles
PREVIEW_SIZE = 10  # articles


@dataclass(frozen=True)
class Beat:
    """A topic's definition. `must` and `must_not` are queries, and the answers are keys or ids."""

    name: str
    description: str
    must: str | None = None
    must_not: str | None = None
    accepted: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    topic: str | None = None  # the id of the topic whose saved definition this replaces

    def matches_queries(self, item: Embedded) -> bool:
        if self.must and not matches_query(self.must, item.article):
            return False
        return not (self.must_not and matches_query(self.must_not, item.article))


class BeatPreview(NamedTuple):
    """What saving a definition would label, in a sample of the stored articles without copies."""

    sample_size: int
    match_count: int
    examples: list[ArticleView]  # evenly spaced matches, from the most to the least probable
    questions: list[ArticleView]  # the articles to accept or reject next


def preview_topic(curator: Curator, embed: Embed, beat: Beat, limit: int = 5) -> BeatPreview:
    """Return the preview of `beat`, with at most `limit` questions. Nothing is stored."""
    name, accepted, rejected = _validate_beat(curator, beat)
    sample = _sample_articles(curator.state, embed, beat)
    candidates = list(filter(beat.matches_queries, sample))
    scorer = curator.updater.fit_beat(name, beat.description, accepted, rejected, sample)
    probabilities = scorer(candidates) if candidates else np.zeros(0)
    indexes = select_questions(candidates, probabilities, accepted, rejected, limit)
    scores = _apply_answers(dict(_select_matches(candidates, probabilities)), accepted, rejected)
    ranking = sorted(scores, key=scores.__getitem__, reverse=True)
    ranks = np.linspace(0, len(ranking) - 1, min(PREVIEW_SIZE, len(ranking)), dtype=int)
    with open_reader(curator.state) as reader:
        return BeatPreview(
            sample_size=len({item.article.key for item in (*sample, *accepted)}),
            match_count=len(ranking),
            examples=[get_article(reader, ranking[rank]) for rank in ranks],
            questions=[get_article(reader, candidates[index].article.key) for index in indexes],
        )


def suggest_articles(curator: Curator, embed: Embed, beat: Beat, limit: int) -> list[ArticleView]:
    """Return the stored articles that are most informative to accept or reject next."""
    return preview_topic(curator, embed, beat, limit).questions


def define_topic(curator: Curator, embed: Embed, beat: Beat) -> Decision:
    """Train the model on `beat`, and assign the topic to the stored articles that belong to it.

    With `beat.topic`, replace that topic's definition, and remove it from the articles that no
    longer belong.
    """
    name, accepted, rejected = _validate_beat(curator, beat)
    sample = _sample_articles(curator.state, embed, beat)
    with curator.begin_decision(uuid4().hex) as context:
        updater = context.prepare_model_change()
        label, scorer = updater.add_beat(
            name,
            beat.description,
            accepted,
            rejected,
            sample,
            beat.must,
            beat.must_not,
            context.id,
            context.get_model_version(),
            beat.topic,
        )
        scores = dict(_score_stored_articles(curator.state, embed, beat, scorer))
        scores = _apply_answers(scores, accepted, rejected)
        transaction = context.begin_transaction()
        transaction.add_known_topic(label)
        definition = Definition(label.id, _list_keys(accepted), _list_keys(rejected))
        transaction.undo_record.definition = definition
        labels = [
            _add_topic(old, label.id, scores[old.key]) for old in transaction.read_labels(scores)
        ]
        verb, action = ("Redefined", "redefine") if beat.topic else ("Defined", "define")
        description = f"{verb} the known topic “{label.name}”, with {len(labels):,} articles"
        if not beat.topic:
            transaction.add_event("created", label.id, size=len(scores))
        else:
            if transaction.get_topic(label.id).name != label.name:
                transaction.pin_topic(label.id)
                transaction.update_topic(label.id, name=label.name)
                transaction.add_event("renamed", label.id)
            labels += compute_labels_without_topic(transaction, updater, definition, scores)
        corrected_keys = transaction.find_corrected_keys(new.key for new in labels)
        transaction.relabel_articles(labels, corrected_keys)
        return transaction.finish(action, label.id, description)


def get_definition(curator: Curator, topic: str, **changes: Any) -> Beat:
    """Return the saved definition of `topic`, or raise `Conflict` if it has none.

    Each of `changes` that is not None replaces a field of `Beat`, except that new answers are added
    to the saved ones, and override them.
    """
    with curator.state.database.read() as connection:
        record = resolve_topic(connection, topic)
        if (saved := curator.updater.get_beat(record.id)) is None:
            raise Conflict(f"{record.name} is not an active topic defined from a description")
        answers: dict[str, bool] = {}
        records = list_definition_records(connection, record.id)
        if records and (definition := records[-1].definition):
            answers = dict.fromkeys(definition.accepted, True)
            answers |= dict.fromkeys(definition.rejected, False)
        accepted, rejected = (
            [resolve_article_key(connection, article) for article in changes.pop(field, None) or ()]
            for field in ("accepted", "rejected")
        )
        stored = get_article_numbers(connection, answers).keys() - {*accepted, *rejected}
    beat = Beat(
        record.name,
        saved.description,
        saved.must,
        saved.must_not,
        (*(key for key in answers if key in stored and answers[key]), *accepted),
        (*(key for key in answers if key in stored and not answers[key]), *rejected),
        record.id,
    )
    return replace(beat, **{name: value for name, value in changes.items() if value is not None})


def _validate_beat(curator: Curator, beat: Beat) -> tuple[str, list[Embedded], list[Embedded]]:
    """Return the normalised name, and the accepted and the rejected articles."""
    name = validate_name(beat.name)
    if not 0 < len(beat.description.strip()) <= MAX_DESCRIPTION_LENGTH:
        raise InvalidInput(
            f"a topic's description needs 1 to {MAX_DESCRIPTION_LENGTH:,} characters"
        )
    if len(beat.accepted) + len(beat.rejected) > MAX_ANSWERS:
        raise InvalidInput(f"a topic can be defined by at most {MAX_ANSWERS} answers")
    curator.register_known_topics()
    if beat.topic and get_definition(curator, beat.topic).topic != beat.topic:
        raise InvalidInput(f"topic must be the id of a defined topic, not its name {beat.topic}")
    with curator.state.database.read() as connection:
        namesakes = find_topics_by_name(connection, name)
        if any(record.status == "known" and record.id != beat.topic for record in namesakes):
            raise TopicNameTakenError(name)
        accepted, rejected = (
            dict.fromkeys(resolve_article_key(connection, article) for article in answers)
            for answers in (beat.accepted, beat.rejected)
        )
        if accepted.keys() & rejected.keys():
            raise InvalidInput("an article cannot be both accepted and rejected")
        return name, read_embedded(connection, accepted), read_embedded(connection, rejected)


def _sample_articles(state: State, embed: Embed, beat: Beat) -> list[Embedded]:
    """Return the latest articles and, from a larger state, those most likely to belong."""
    with open_reader(state, embed) as reader:
        latest = list_articles(reader, Filter(copies=False), limit=LATEST_SAMPLE_SIZE)
        if not (views := latest.items):
            raise Conflict("a topic is defined from stored articles, and there are none yet")
        if latest.has_more and beat.must:
            required = Filter(queries=(beat.must,), copies=False)
            views += list_articles(reader, required, limit=NEAREST_SAMPLE_SIZE).items
        keys = [view.article.key for view in views]
        if latest.has_more:
            (vector,) = embed([f"{beat.name}. {beat.description}"])
            hits = state.article_index.find_nearest(vector, NEAREST_SAMPLE_SIZE)
            keys += get_article_keys(reader.connection, [number for number, _ in hits])
        return read_embedded(reader.connection, dict.fromkeys(keys))


def _score_stored_articles(
    state: State, embed: Embed, beat: Beat, scorer: Scorer
) -> Iterator[tuple[str, float]]:
    """Yield the key and the score of each uncorrected article that belongs to `beat`."""
    views = export_articles(state, Filter(queries=(beat.must,) if beat.must else ()), embed)
    for keys in batched((view.article.key for view in views if not view.corrected), BATCH_SIZE):
        with state.database.read() as connection:
            items = read_embedded(connection, keys)
        by_key = {item.article.key: item for item in items}
        for key, score in _select_matches(items, scorer(items)):
            if beat.matches_queries(by_key[key]):
                yield key, score


def _add_topic(old: Relabeling, topic_id: str, score: float) -> Relabeling:
    """Return `old` with the topic added. Known topics are kept, and a discovered one is dropped."""
    others = [label for label in old.topics if old.status == "known" and label.id != topic_id]
    topics = [TopicLabel(topic_id, "", score), *others[: MAX_TOPICS_PER_ARTICLE - 1]]
    topics.sort(key=lambda label: -label.score)
    novelty = min(old.novelty, round(1 - score, 3), MAX_KNOWN_NOVELTY)
    return Relabeling(old.key, old.revision, "known", novelty, topics)


def _select_matches(
    items: Sequence[Embedded], probabilities: Floats
) -> Iterator[tuple[str, float]]:
    for item, probability in zip(items, probabilities.tolist(), strict=True):
        if probability > 0.5:
            yield item.article.key, round(probability, 3)


def _apply_answers(
    scores: dict[str, float], accepted: Sequence[Embedded], rejected: Sequence[Embedded]
) -> dict[str, float]:
    """Return `scores` by key, with the `accepted` articles and without the `rejected` ones."""
    rejected_keys = set(_list_keys(rejected))
    scores = scores | dict.fromkeys(_list_keys(accepted), 1.0)
    return {key: score for key, score in scores.items() if key not in rejected_keys}


def _list_keys(items: Sequence[Embedded]) -> list[str]:
    return [item.article.key for item in items]

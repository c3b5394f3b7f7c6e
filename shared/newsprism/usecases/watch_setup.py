"""Use cases that help to set up a watch: suggested aliases, and questions about its matches."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from newsprism.core.access import require_permission
from newsprism.encoding.articles import stack_vectors
from newsprism.models.questions import select_questions
from newsprism.storage.alerts.watches import Watch
from newsprism.storage.articles import get_article_numbers
from newsprism.storage.embedded import get_article_keys, read_embedded
from newsprism.storage.queries.articles import count_articles, read_articles, select_article_numbers
from newsprism.storage.queries.entities import list_spellings, rank_co_mentions
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.tones import resolve_subject_ids
from newsprism.storage.queries.views import ArticleView, check_range
from newsprism.text.index_terms import split_words
from newsprism.text.query.syntax import Words
from newsprism.text.words import tokenize_words
from newsprism.usecases.filter_queries import quote_value
from newsprism.usecases.watches import get_watch

QUESTION_COUNT, MAX_QUESTIONS = 6, 50
SAMPLE_SIZE = 500  # the latest matches
MIN_LOWER_CASE_SHARE = 0.1  # of the matches; from here, a name is also a common word
MAX_CANDIDATES = 20  # of each kind of alias
MIN_RELATED_ARTICLES = 2
MIN_RELATED_SHARE = 0.4  # of a related name's articles, which the watch matches already


class AliasSuggestion(Struct):
    text: str
    kind: Literal["spelling", "related"]  # of the watch's own name, or a name that occurs with it
    added_articles: int  # stored articles that have it, and that the watch does not match


def suggest_aliases(reader: Reader, id_or_name: str) -> list[AliasSuggestion]:
    """Return the names of entities that would add articles to a watch, its own spellings first."""
    require_permission("read")
    watch, suggestions = get_watch(reader, id_or_name), {}
    if not watch.query:
        return []
    is_unmatched = f"NOT (watch:{watch.id} OR irrelevant:{watch.id})"
    for text, kind in _iter_alias_candidates(reader, watch):
        if text not in suggestions and split_words(text):
            query = quote_value(text)
            count = count_articles(reader, Filter(queries=(query, is_unmatched), copies=False))
            suggestions[text] = AliasSuggestion(text, kind, count)
    return [suggestion for suggestion in suggestions.values() if suggestion.added_articles]


def list_questions(
    reader: Reader, id_or_name: str, limit: int = QUESTION_COUNT
) -> list[ArticleView]:
    """Return the matches, excluded ones too, whose verdicts would teach the watch the most."""
    require_permission("read")
    check_range(0, limit)
    watch, connection = get_watch(reader, id_or_name), reader.connection
    filter = _build_candidate_filter(watch)
    if not (numbers := select_article_numbers(reader, filter, "latest", SAMPLE_SIZE)):
        return []
    relevance = reader.get_relevance(watch.id)
    candidates, accepted, rejected = (
        read_embedded(connection, sorted(get_article_keys(connection, group)))
        for group in (numbers, relevance.list_examples(True), relevance.list_examples(False))
    )
    probabilities = relevance.predict_probabilities(stack_vectors(candidates))
    count = min(limit, MAX_QUESTIONS)
    indexes = select_questions(candidates, probabilities, accepted, rejected, count)
    keys = [candidates[index].article.key for index in indexes]
    numbers_by_key = get_article_numbers(connection, keys)
    return read_articles(reader, [numbers_by_key[key] for key in keys], filter)


def is_ambiguous(reader: Reader, watch: Watch) -> bool:
    """Return whether `watch` has no verdict yet, and its matches use its name as a common word."""
    if not watch.query or watch.is_invalid or reader.parse_query(watch.query).by_meaning:
        return False
    filter = watch.build_filter()
    name = next(iter(reader.list_tone_targets(filter)), None)
    if not (isinstance(name, Words) and name.text.isalpha() and name.text[0].isupper()):
        return False
    numbers = select_article_numbers(reader, filter, "latest", SAMPLE_SIZE)
    if len(numbers) <= QUESTION_COUNT or reader.get_relevance(watch.id).verdicts:
        return False
    lower_case_count = sum(
        name.text.lower() in tokenize_words(view.sentence or "")
        for view in read_articles(reader, numbers, filter)
    )
    return lower_case_count >= MIN_LOWER_CASE_SHARE * len(numbers)


def _build_candidate_filter(watch: Watch) -> Filter:
    return Filter(queries=(f"watch:{watch.id} OR irrelevant:{watch.id}",), copies=False)


def _iter_alias_candidates(
    reader: Reader, watch: Watch
) -> Iterator[tuple[str, Literal["spelling", "related"]]]:
    filter = watch.build_filter()
    for id in (resolve_subject_ids(reader, filter) or [])[:MAX_CANDIDATES]:
        entity = reader.entities.resolve_entity(id)
        if entity.type != "location":
            yield from ((item.text, "spelling") for item in list_spellings(entity)[:MAX_CANDIDATES])
    for related in rank_co_mentions(reader, filter, MAX_CANDIDATES):
        total = count_articles(reader, Filter(entities=(related.id,), copies=False))
        if related.articles >= max(MIN_RELATED_ARTICLES, MIN_RELATED_SHARE * total):
            yield related.name, "related"

"""Search results, with an explanation of how each query was parsed."""

from msgspec import Struct
from sqlalchemy import select

from newsprism.storage.queries.articles import Order, list_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.fulltext_conditions import build_fulltext_condition
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.text_extents import PartialTexts, count_partial_texts
from newsprism.storage.queries.views import ArticleView, Page
from newsprism.storage.schema import articles
from newsprism.text.index_terms import AMPERSAND_TERM, Term
from newsprism.text.query.patterns import Pattern, Slot, expand_words
from newsprism.text.query.syntax import About, Query, Words, iter_leaves


class Explanation(Struct):
    query: str
    read_as: str
    spellings: dict[str, list[str]]  # the other stored spellings of each word or name
    complete: bool  # False if the matches of an about: phrase were truncated.
    partial_texts: PartialTexts | None = None  # of all matches; only in a filter's first query


class SearchResult(Struct):
    page: Page[ArticleView]
    explanations: list[Explanation]


def search(
    reader: Reader, filter: Filter, *, skip: int = 0, limit: int = 20, order: Order = "relevance"
) -> SearchResult:
    page = list_articles(reader, filter, skip=skip, limit=limit, order=order)
    return SearchResult(page, explain_queries(reader, filter))


def explain_queries(reader: Reader, filter: Filter) -> list[Explanation]:
    explanations = [
        explain_query(reader, reader.parse_query(text), filter) for text in filter.queries
    ]
    if explanations:
        explanations[0].partial_texts = count_partial_texts(reader, filter)
    return explanations


def explain_query(reader: Reader, query: Query, filter: Filter) -> Explanation:
    nodes = [leaf for leaf, _ in iter_leaves(query.root)]
    spellings = {
        node.text: variants
        for node in nodes
        if isinstance(node, Words)
        and (variants := _list_all_spellings(reader, node, query.excluded))
    }
    is_complete = all(
        reader.get_scores(node, filter).complete for node in nodes if isinstance(node, About)
    )
    return Explanation(query.text, query.description, spellings, is_complete)


def _list_all_spellings(reader: Reader, words: Words, excluded: frozenset[str]) -> list[str]:
    own = _list_spellings(reader, expand_words(words, excluded, reader.find_terms))
    return list(dict.fromkeys([*reader.entities.list_linked_spellings(words, excluded), *own]))


def _list_spellings(reader: Reader, pattern: Pattern) -> list[str]:
    """Return the variant spellings in `pattern`. In a multi-word name, they must occur in it."""
    spellings: dict[str, str] = {}
    for phrase in pattern.phrases[1:]:
        for index, slot in enumerate(phrase):
            for term in sorted(slot.terms):
                parsed = Term.parse(term)
                variant = (*phrase[:index], Slot(terms=frozenset([term])), *phrase[index + 1 :])
                if (
                    term != AMPERSAND_TERM
                    and parsed.word not in spellings
                    and (len(phrase) == 1 or _has_matches(reader, Pattern([variant], pattern.part)))
                ):
                    spellings[parsed.word] = parsed.spelling
    return sorted(spellings.values())


def _has_matches(reader: Reader, pattern: Pattern) -> bool:
    condition = build_fulltext_condition(reader.connection, Words(""), lambda _: pattern)
    return reader.count_rows(select(articles.c.number).where(condition)) > 0

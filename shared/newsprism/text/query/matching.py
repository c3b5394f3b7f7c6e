"""In-memory query evaluation, for articles that are not stored yet."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import partial

from newsprism.core.events import Article
from newsprism.errors import InvalidInput
from newsprism.text.index_terms import compute_vocabulary_keys, extract_index_terms
from newsprism.text.locales import parse_country_code, parse_language_code
from newsprism.text.query.errors import QuerySyntaxError
from newsprism.text.query.parser import parse_query
from newsprism.text.query.patterns import Vocabulary, expand_words
from newsprism.text.query.proximity import Proximity
from newsprism.text.query.syntax import And, Field, Leaf, Near, Node, Not, Or, Words


def matches_query(query_text: str, article: Article) -> bool:
    """Return whether `article`, which is not yet labelled or stored, matches `query_text`.

    Raise `QuerySyntaxError` if the query needs labels or a vector.
    """
    query = parse_query(query_text)
    terms = {
        part: extract_index_terms(getattr(article, part), article.language)
        for part in ("title", "body")
    }
    vocabulary = build_vocabulary({*terms["title"], *terms["body"]})

    get_pattern = partial(expand_words, excluded=query.excluded, vocabulary=vocabulary)

    def matches_leaf(leaf: Leaf | Near) -> bool:
        if isinstance(leaf, Near):
            return Proximity.from_node(leaf, get_pattern).matches(terms)
        if isinstance(leaf, Words):
            pattern = get_pattern(leaf)
            parts = [leaf.part] if leaf.part else list(terms)
            return any(pattern.occurs_in(terms[part]) for part in parts)
        if isinstance(leaf, Field) and leaf.name in ("source", "language", "country"):
            value = getattr(article, leaf.name)
            return value in match_field_values(leaf, [value])
        name = leaf.name if isinstance(leaf, Field) else "about"
        position = max(query.text.find(name), 0)
        raise QuerySyntaxError(f"{name}: cannot be used here", query.text, position)

    return bool(evaluate_node(query.root, lambda leaf: {0} if matches_leaf(leaf) else set(), {0}))


def evaluate_node(
    node: Node, match_leaf: Callable[[Leaf | Near], set[int]], universe: set[int]
) -> set[int]:
    if isinstance(node, Not):
        return universe - evaluate_node(node.child, match_leaf, universe)
    if isinstance(node, And | Or):
        operands = [evaluate_node(child, match_leaf, universe) for child in node.children]
        return set.intersection(*operands) if isinstance(node, And) else set.union(*operands)
    return match_leaf(node)


def build_vocabulary(terms: Iterable[str]) -> Vocabulary:
    terms_by_key = defaultdict(list)
    for term in terms:
        for key in compute_vocabulary_keys(term):
            terms_by_key[key].append(term)

    def find_terms(keys: Collection[str]) -> list[str]:
        return [term for key in terms_by_key.keys() & keys for term in terms_by_key[key]]

    return find_terms


def match_field_values(field: Field, sources: Iterable[str | None]) -> list[str]:
    """Return the codes of a language or country `field`, or the `sources` that it matches.

    A source value with a trailing asterisk matches by prefix.
    """
    if field.name != "source":
        parse_code = _parse_language if field.name == "language" else _parse_country
        return list(map(parse_code, field.values))
    names = {value.casefold() for value in field.values}
    prefixes = tuple(name[:-1] for name in names if name.endswith("*"))
    return [
        source
        for source in sources
        if source and (source.casefold() in names or source.casefold().startswith(prefixes))
    ]


def _parse_language(value: str) -> str:
    return value.lower() if len(value) == 2 else parse_language_code(value) or value.lower()


def _parse_country(value: str) -> str:
    if len(value) == 2:
        return "GB" if value.upper() == "UK" else value.upper()
    if code := parse_country_code(value):
        return code
    raise InvalidInput(f"no country is called {value!r}: use a code such as FR")

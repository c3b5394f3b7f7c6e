"""The query parser, which converts luqum's Lucene syntax tree to a `Query`."""

import re
import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise, product
from typing import Any, NoReturn, cast, get_args

from newsprism.text.index_terms import fold_word, split_words
from newsprism.text.query.errors import QuerySyntaxError
from newsprism.text.query.name_usage import is_name_candidate
from newsprism.text.query.operands import group_operands, is_near_operator
from newsprism.text.query.operators import normalise_operators, normalise_signs
from newsprism.text.query.plain_text import (
    MAX_NAME_WORDS,
    is_name,
    parse_plain_text,
    parse_words,
)
from newsprism.text.query.syntax import (
    About,
    And,
    Field,
    FieldName,
    Match,
    Near,
    Node,
    Not,
    Or,
    Query,
    TextPart,
    Words,
    iter_leaves,
)
from newsprism.text.query.tone import TONE_LABELS

MAX_QUERY_LENGTH = 2000  # characters
MAX_QUERY_DEPTH = 10
MAX_QUERY_WORDS = 200
MAX_ABOUT_PHRASES = 5
MAX_NEAR_DISTANCE = 50  # words
MIN_PREFIX_LENGTH = 3  # letters before a wildcard

VALUE_FIELDS = ("about", *get_args(FieldName))
FIELDS = ("title", "body", "exact", "except", *VALUE_FIELDS)

_OPERATOR = re.compile(
    rf"""\b(AND|OR|NOT)\b | (?i:\bNEAR/\d) | ["()*\[\]] | \w[~^] | (^|\s)[+-][^\W\d]
    | (^|\s)[^\W\d]+:\S | \b(?i:{"|".join(FIELDS)}):""",
    re.VERBOSE,
)
_QUOTES = str.maketrans("“”„«»＂（）", '""""""()')
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_QUOTED = re.compile(r'"(?:[^\\"]|\\.)*"|\\.')
_ESCAPE = re.compile(r"\\(.)")
_parser_lock = threading.Lock()  # luqum's global parser is not thread-safe.


@lru_cache(maxsize=4096)
def parse_query(text: str, names: tuple[str, ...] = ()) -> Query:
    """Return the query in `text`. Raise `QuerySyntaxError` if it is invalid or exceeds a limit.

    `names` has the capitalised spelling of each of the query's `name_candidates` that is a name.
    """
    if len(text) > MAX_QUERY_LENGTH:
        problem = f"the limit is {MAX_QUERY_LENGTH:,} characters"
        raise QuerySyntaxError(problem, text, MAX_QUERY_LENGTH)
    text = _UNPRINTABLE.sub(" ", text).strip()
    source = text.translate(_QUOTES).replace(" || ", " OR ").replace(" && ", " AND ")
    if not split_words(source):
        raise QuerySyntaxError("it has no word to search for", text, 0)
    source, typed_source = normalise_signs(source), source
    converter = _TreeConverter(source, names)
    has_syntax = bool(_OPERATOR.search(source))
    root: Node | None = None if has_syntax else converter.resolve_name(text, ())
    if root is None:
        converter.source, converter.notes = normalise_operators(source, has_syntax)
        root = converter.convert() if _OPERATOR.search(converter.source) else parse_plain_text(text)
    if source != typed_source:
        converter.notes.append("A dash or “!” before a word is read as NOT.")
    if not has_syntax and isinstance(root, About) and len(text.split()) <= MAX_NAME_WORDS:
        converter.notes.append("If it is a name, put it in quotation marks.")
    leaves = [leaf for leaf, _ in iter_leaves(root)]
    if sum(isinstance(leaf, About) for leaf in leaves) > MAX_ABOUT_PHRASES:
        raise QuerySyntaxError(f"the limit is {MAX_ABOUT_PHRASES} about: phrases", text, 0)
    word_count = sum(len(split_words(leaf.text)) for leaf in leaves if isinstance(leaf, Words))
    if word_count > MAX_QUERY_WORDS:
        raise QuerySyntaxError(f"the limit is {MAX_QUERY_WORDS} words", text, 0)
    notes = tuple(dict.fromkeys(converter.notes))
    return Query(text, root, frozenset(converter.excluded), notes, tuple(converter.name_candidates))


class _TreeConverter:
    """A converter of luqum's tree. `fields` holds the enclosing field prefixes, such as title:."""

    def __init__(self, source: str, names: tuple[str, ...]) -> None:
        self.source = source
        self.excluded: set[str] = set()
        self.notes: list[str] = []
        self.name_candidates: list[str] = []
        self._names = {_fold_name(name): name for name in names}

    def resolve_name(self, text: str, fields: tuple[str, ...]) -> Words | None:
        """Return the node for `text` if it is one of `names`, and record it as a candidate."""
        if not is_name_candidate(text):
            return None
        self.name_candidates.append(text)
        if name := self._names.get(_fold_name(text)):
            self.notes.append(f"“{text}” is read as a name, as the stored articles write it.")
            return Words(name, _get_match_mode(fields, "forms"), _get_text_part(fields))
        return None

    def convert(self) -> Node:
        from luqum.exceptions import ParseError
        from luqum.parser import parse

        self._check_brackets()
        try:
            with _parser_lock:
                tree = parse(self.source)
        except ParseError as error:
            positions = re.findall(r"position (\d+)", str(error))
            if not positions:
                self._raise_error("a word must follow", len(self.source))
            self._raise_error("unexpected token; quote it to search for it", int(positions[-1]))
        except ArithmeticError:
            self._raise_error("~ and ^ are not supported", self.source.replace("^", "~").find("~"))
        root = self._convert_node(tree, (), 0)
        return root or self._raise_error("except: needs a name beside it", 0)

    def _check_brackets(self) -> None:
        unquoted = _QUOTED.sub(lambda quoted: " " * len(quoted[0]), self.source)
        if '"' in unquoted:
            self._raise_error("this quotation mark is never closed", unquoted.index('"'))
        depths = list(accumulate((character == "(") - (character == ")") for character in unquoted))
        if -1 in depths:
            self._raise_error("this bracket was never opened", depths.index(-1))
        if depths[-1]:
            opening = max((index + 1 for index, depth in enumerate(depths) if not depth), default=0)
            self._raise_error("this bracket is never closed", opening)

    def _convert_node(self, item: Any, fields: tuple[str, ...], depth: int) -> Node | None:
        if depth > MAX_QUERY_DEPTH:
            self._raise_error(f"the limit is {MAX_QUERY_DEPTH} nested levels", item.pos)
        match type(item).__name__:
            case "Word" if is_near_operator(item):
                self._raise_error("NEAR/n needs a word on each side", item.pos)
            case "Word" | "Phrase":
                return self._convert_leaf(item, fields)
            case "AndOperation" | "OrOperation" | "UnknownOperation":
                return self._convert_operation(item, fields, depth)
            case "Group" | "FieldGroup" | "Plus":
                return self._convert_node(item.children[0], fields, depth + 1)
            case "Not" | "Prohibit":
                child = self._convert_node(item.children[0], fields, depth + 1)
                return child and Not(child)
            case "SearchField" if item.name.lower() in FIELDS:
                return self._convert_node(item.expr, (*fields, item.name.lower()), depth + 1)
            case "SearchField":
                self._raise_error(f"there is no such field; use {', '.join(FIELDS)}", item.pos)
        self._raise_error("ranges, regular expressions, ~ and ^ are not supported", item.pos)

    def _convert_operation(self, item: Any, fields: tuple[str, ...], depth: int) -> Node | None:
        """Convert an operation. Precedence is: adjacent plain words, NEAR, AND, OR, implicit AND.

        luqum nests an implicit operator differently on each side of an OR, so its nesting is
        ignored.
        """
        parts: list[list[list[Node | None]]] = []
        for operator, chain in group_operands(item):
            node = self._convert_chain(chain, fields, depth)
            if operator == "AND":
                parts[-1][-1].append(node)
            elif operator == "OR":
                parts[-1].append([node])
            else:
                parts.append([[node]])
        alternatives = [[_join_nodes(And, nodes) for nodes in part] for part in parts]
        return _join_nodes(And, [_join_nodes(Or, nodes) for nodes in alternatives])

    def _convert_chain(
        self, chain: list[list[Any]], fields: tuple[str, ...], depth: int
    ) -> Node | None:
        """Convert runs of operands that alternate with NEAR operators."""
        if len(chain) == 1:
            return self._convert_run(chain[0], fields, depth)
        if len(chain) % 2 == 0:
            self._raise_error("NEAR/n needs a word on each side", chain[-1][0].pos)
        nodes = [self._convert_run(run, fields, depth, is_phrase=True) for run in chain[::2]]
        first = nodes[0]
        if isinstance(first, Not):  # luqum binds NOT to the first operand only.
            nodes[0] = first.child
        conditions = [
            self._create_near(left, right, operator)
            for (left, right), (operator,) in zip(pairwise(nodes), chain[1::2], strict=True)
        ]
        node = _join_nodes(And, conditions)
        return Not(node) if node and isinstance(first, Not) else node

    def _create_near(self, left: Node | None, right: Node | None, operator: Any) -> Near:
        distance = int(operator.value.partition("/")[2])
        if distance > MAX_NEAR_DISTANCE:
            self._raise_error(f"the limit is NEAR/{MAX_NEAR_DISTANCE}", operator.pos)
        sides = _list_alternatives(left), _list_alternatives(right)
        if not all(sides):
            problem = "each side of NEAR/n must be a word, a phrase, or several joined by OR"
            self._raise_error(problem, operator.pos)
        if not any(
            {first.part, second.part} != {"title", "body"} for first, second in product(*sides)
        ):
            self._raise_error("NEAR/n cannot span the title and the body", operator.pos)
        return Near(*sides, distance)

    def _convert_run(
        self, run: list[Any], fields: tuple[str, ...], depth: int, is_phrase: bool = False
    ) -> Node | None:
        if len(run) == 1:
            return self._convert_node(run[0], fields, depth)
        if type(run[0]).__name__ == "Not":
            child = self._convert_words([run[0].a, *run[1:]], fields, is_phrase)
            return child and Not(child)
        return self._convert_words(run, fields, is_phrase)

    def _convert_words(
        self, run: list[Any], fields: tuple[str, ...], is_phrase: bool
    ) -> Node | None:
        text = " ".join(_ESCAPE.sub(r"\1", word.value) for word in run)
        if "except" in fields or not split_words(text):
            return _join_nodes(And, [self._convert_leaf(word, fields) for word in run])
        match, part = _get_match_mode(fields, "forms"), _get_text_part(fields)
        node = self._convert_field(text, fields) or self.resolve_name(text, fields)
        return node or (Words(text, match, part) if is_phrase else parse_words(text, match, part))

    def _convert_leaf(self, item: Any, fields: tuple[str, ...]) -> Node | None:
        quoted = type(item).__name__ == "Phrase"
        text = _ESCAPE.sub(r"\1", item.value[1:-1] if quoted else item.value).strip()
        if not split_words(text):
            self._raise_error("this has no letter or digit to search for", item.pos)
        if "except" in fields:
            self.excluded.add(" ".join(map(fold_word, split_words(text))))
            return None
        if value := self._convert_field(text, fields):
            return value
        stem = text.rstrip("*")
        if "*" in stem or (not quoted and "?" in stem.rstrip("?")):
            self._raise_error("the only wildcard is a star at the end of a word", item.pos)
        if stem != text and len(split_words(stem)[-1]) < MIN_PREFIX_LENGTH:
            self._raise_error(f"a star needs {MIN_PREFIX_LENGTH} letters before it", item.pos)
        # Without capitals, any phrase may be a name.
        is_caseless = stem.lower() == stem.upper()
        literal = quoted and not (" " in stem and (is_caseless or is_name(stem.split())))
        match = _get_match_mode(fields, "literal" if literal else "forms")
        return Words(stem, match if stem == text else "prefix", _get_text_part(fields))

    def _convert_field(self, text: str, fields: tuple[str, ...]) -> Node | None:
        """Return the node for `text` if `fields` includes one of `VALUE_FIELDS`."""
        name = next((name for name in reversed(fields) if name in VALUE_FIELDS), None)
        if name == "about":
            return About(text)
        if name == "tone" and text.lower() not in TONE_LABELS:
            self._raise_error("a tone is negative, neutral or positive", self.source.find(text))
        if name == "reviewed" and text.lower() not in ("yes", "no"):
            self._raise_error("reviewed: must be yes or no", self.source.find(text))
        return Field(cast(FieldName, name), (text,)) if name else None

    def _raise_error(self, problem: str, position: int) -> NoReturn:
        raise QuerySyntaxError(problem, self.source, position)


def _list_alternatives(node: Node | None) -> tuple[Words, ...]:
    """Return the operands of `node` if it is a disjunction of `Words`, and otherwise nothing."""
    if isinstance(node, Or):
        alternatives = list(map(_list_alternatives, node.children))
        return sum(alternatives, ()) if all(alternatives) else ()
    return (node,) if isinstance(node, Words) else ()


def _fold_name(text: str) -> tuple[str, ...]:
    return tuple(fold_word(word).replace("&", "and") for word in split_words(text))


def _get_match_mode(fields: tuple[str, ...], default: Match) -> Match:
    return "exact" if "exact" in fields else default


def _get_text_part(fields: tuple[str, ...]) -> TextPart | None:
    return next((part for part in get_args(TextPart) if part in fields), None)


def _join_nodes(node_type: type[And] | type[Or], nodes: Sequence[Node | None]) -> Node | None:
    children = tuple(dict.fromkeys(filter(None, nodes)))
    return node_type(children) if children[1:] else next(iter(children), None)

"""Operators as people type them: in lower case, with a typographic dash, or for another product.

Each is either rewritten to the standard operator, rejected, or reported in a note as a word. A
rewrite keeps the length of the query, so that error positions stay valid.
"""

import re
from itertools import groupby, pairwise

from newsprism.text.parts_of_speech import get_tag
from newsprism.text.query.errors import QuerySyntaxError
from newsprism.text.query.plain_text import is_name

NEAR_OPERATOR = re.compile(r"NEAR/(\d+)", re.ASCII)

_TOKEN = re.compile(r'"(?:[^\\"]|\\.)*"|(?i:about):\([^()]*\)|[()]|(?:[^\s()"\\]|\\.)+')
_NEGATION_SIGN = re.compile(r'(?<![^\s(])[!\u2010-\u2015\u2212\ufe63\uff0d](?=[^\W\d_]|["(])')
_BOOLEAN_WORDS = ("and", "or", "not")
# Each pattern is a token between two operands, and has the operator that replaces it.
_UNSUPPORTED_OPERATORS = {
    re.compile(
        r"""O?NEAR | AROUND | ADJ | WITHIN | [NW]/[SsPp] | /\d+
        | (?i: (?:o?near|within|around|adj|pre|prox)[/:~=-]?\d+ | near/.* | [nw]/\d+ )""",
        re.VERBOSE,
    ): "NEAR/5, with the maximum number of words between",
    re.compile(r"XOR|ODER|OU|ИЛИ|АБО|LUB|OPPURE"): "OR",
    re.compile(r"UND|ET|И"): "AND",
    re.compile(r"ANDNOT|AND_NOT|BUT|EXCEPT|WITHOUT|NICHT|OHNE|SAUF|НЕ"): "NOT",
}
_DASHES = frozenset("-\u2010\u2011\u2012\u2013\u2014\u2015\u2212")
# These tokens also occur in names and prose.
_SIMILAR_TOKENS = {
    re.compile(r"[-!\u2010-\u2015\u2212]|-\d+|nicht|sauf|не"): "NOT",
    re.compile(r"\+|und|et|и"): "AND",
    re.compile("/|oder|ou|или|або|lub"): "OR",
    re.compile("near"): "NEAR/5",
}
# These parts of speech make an operand prose: "will not", "not to", "not needed", "not guilty".
_FUNCTION_TAGS = frozenset("DT EX IN MD PRP PRP$ RB TO WDT WP WRB".split())  # noqa: SIM905
_AUXILIARIES = frozenset("am are be did do does had has have is was were".split())  # noqa: SIM905
_PREDICATE_TAGS = frozenset(["JJ", "VBD", "VBG", "VBN"])


def normalise_signs(source: str) -> str:
    """Return `source` with a hyphen for each dash or "!" that starts an unquoted operand."""
    quoted = [token.span() for token in _TOKEN.finditer(source) if token[0][0] == '"']
    return _NEGATION_SIGN.sub(
        lambda sign: sign[0] if any(start < sign.start() < end for start, end in quoted) else "-",
        source,
    )


def normalise_operators(source: str, has_syntax: bool) -> tuple[str, list[str]]:
    """Return `source` with its operators in capitals, and a note on each ambiguous token.

    `has_syntax` is whether `source` has other operators, and so cannot be a plain phrase.
    """
    matches = list(_TOKEN.finditer(source))
    tokens = [match[0] for match in matches]
    is_keyword_list = any(map(_is_boolean_word, tokens)) and _is_keyword_list(tokens)
    notes = []
    for index, match in enumerate(matches):
        token, before, after = match[0], tokens[:index], tokens[index + 1 :]
        word, operator = token.lower(), token.upper()
        if NEAR_OPERATOR.fullmatch(operator):
            source = source[: match.start()] + operator + source[match.end() :]
        elif word in _BOOLEAN_WORDS and token != operator:
            is_in_name = word == "and" and _joins_name(before, after)
            is_operator = has_syntax or is_keyword_list
            if is_in_name or not is_operator:
                notes.append(f"“{token}” is read as a word: type {operator} for the operator.")
            elif word == "not" and _negates_predicate(before, after):
                problem = "type NOT for the operator, or put the phrase in quotation marks"
                raise QuerySyntaxError(problem, source, match.start())
            else:
                source = source[: match.start()] + operator + source[match.end() :]
                notes.append(f"“{token}” is read as {operator}: quote it to search for the word.")
        elif replacement := _suggest_operator(token, before, after):
            if token.isalpha() and source.isupper() and not has_syntax and len(tokens) > 3:
                continue  # A headline in capitals.
            problem = f"type {replacement}, or put the phrase in quotation marks"
            raise QuerySyntaxError(problem, source, match.start())
        elif word == "but" and is_keyword_list and after[:1] == ["not"]:
            source = source[: match.start()] + "AND" + source[match.end() :]
        elif before and after and (similar := _match_operator(_SIMILAR_TOKENS, word)):
            if word in _DASHES and after[0].islower() and (has_syntax or len(tokens) == 3):
                problem = "type NOT, or put the phrase in quotation marks"
                raise QuerySyntaxError(problem, source, match.start())
            notes.append(f"“{token}” is not an operator: type {similar} for one.")
        elif after and token[-1] in ",;" and is_name(tokens):
            notes.append(f"“{token[-1]}” is not an operator: type OR for one.")
    return source, notes


def _suggest_operator(token: str, before: list[str], after: list[str]) -> str | None:
    """Return the operator to type instead of `token`, or None if `token` is a search term."""
    if token[0] != '"' and (sign := re.search(r"(?<!\\)(\||&&)", token)):
        return "OR" if sign[0] == "|" else "AND"
    if not before or not after or before[-1] in ("(", "AND", "OR", "NOT"):
        return None
    if after[0] in (")", "AND", "OR", "NOT"):
        return None
    return _match_operator(_UNSUPPORTED_OPERATORS, token)


def _match_operator(operators: dict[re.Pattern[str], str], token: str) -> str | None:
    return next((name for pattern, name in operators.items() if pattern.fullmatch(token)), None)


def _is_keyword_list(tokens: list[str]) -> bool:
    """Return whether `tokens` are names and keywords between Boolean words, and not prose."""
    tokens = [
        token
        for token, following in pairwise([*tokens, ""])
        if (token, following) != ("but", "not")
    ]
    operands = [
        list(run) for is_operator, run in groupby(tokens, _is_boolean_word) if not is_operator
    ]
    if not operands or _is_boolean_word(tokens[-1]):
        return False
    if _is_boolean_word(tokens[0]):
        return tokens[0] == "not" and is_name(operands[0])
    has_named_alternatives = "or" in tokens and all(is_name(operand[:1]) for operand in operands)
    max_length = 2 if has_named_alternatives or any(map(is_name, operands)) else 1
    return all(
        is_name(operand)
        or (len(operand) <= max_length and not any(map(_is_function_word, operand)))
        for operand in operands
    ) and not any(
        token.lower() == "not" and _negates_predicate(tokens[:index], tokens[index + 1 :])
        for index, token in enumerate(tokens)
    )


def _joins_name(before: list[str], after: list[str]) -> bool:
    """Return whether the adjacent tokens are capitalised words, as in "Marks and Spencer"."""
    return (
        bool(before and after)
        and all(
            token[0] != '"' and token not in ("AND", "OR", "NOT") and is_name([token])
            for token in (before[-1], after[0])
        )
        and ":" not in after[0]
    )


def _negates_predicate(before: list[str], after: list[str]) -> bool:
    """Return whether a "not" between these tokens is English grammar, as in "is not guilty"."""
    if before and not _is_boolean_word(before[-1]) and _is_function_word(before[-1]):
        return True
    word = after[0] if after else ""
    return _is_function_word(word) or (word.islower() and get_tag(word) in _PREDICATE_TAGS)


def _is_boolean_word(token: str) -> bool:
    return token.lower() in _BOOLEAN_WORDS


def _is_function_word(token: str) -> bool:
    return token in _AUXILIARIES or (token.islower() and get_tag(token) in _FUNCTION_TAGS)

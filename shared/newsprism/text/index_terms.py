"""The terms of the full-text index, which are the same on SQLite and PostgreSQL.

A term is a word in lower case, an underscore, a digit for its capitalisation and its article's
language: "Trumpa" in Polish text is `trumpa_1pl`. The prefix `trumpa_` therefore finds the word
anywhere, and the whole term finds it only where it can be a Polish form of a name. A sign that
ends a name is a second digit: "Canal+" in French text is `canal_11fr`.

Chinese characters, hiragana, Thai and its neighbours have a term for each letter, and their words
are searched as phrases. A dictionary would segment an unknown name differently in each sentence.
"""

import re
import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import regex

from newsprism.text.affixes import list_stems
from newsprism.text.transliteration import (
    build_vocabulary_key,
    compute_phonetic_key,
    get_script,
    get_script_family,
    romanise,
)
from newsprism.text.words import tokenize

MAX_WORD_LENGTH = 64  # characters; a longer word is truncated

AMPERSAND_TERM = "and_"  # The prefix that finds the word "and" also finds this term.
SIGN_DIGITS = {"": "", "+": "1", "++": "2", "#": "3"}

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Korean attaches particles to Latin words too, so Hangul starts a new word.
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}\p{{Hangul}}\p{{Katakana}}ー]]"
# The alternatives are dotted abbreviations, a word with its sign, and "&" between words. The
# repetitions of dots are bounded, so that matching takes linear time.
_WORD_TEMPLATE = r"""
    (?=.?.\.)(?: {upper}\.(?:\ ?{upper}\.){{1,9}} | (?:{upper}\.){{1,9}}{upper}(?!{letter})
        | ({upper})\1\.\ ?({upper})\2(?!{letter})  # EE. UU.
        | (?:{lower}\.){{1,9}}{lower}(?!{letter}|\.{letter}) )
    | (?:{letter}+{runs}) (?: \+\+ | [+\#](?![+\#]|{letter}) )?
    | &(?<=[\w.+]\s?&)(?=\s?\w)
"""
_WORD = regex.compile(
    _WORD_TEMPLATE.format(
        upper=r"\p{Lu}", lower=r"\p{Ll}", letter=_LETTER, runs=r"|\p{Hangul}+|[\p{Katakana}ー]+"
    )
    + rf"| [[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*",
    regex.V1 | regex.VERBOSE,
)
# This is equivalent on ASCII text, and several times faster.
_ASCII_WORD = re.compile(
    _WORD_TEMPLATE.format(upper="[A-Z]", lower="[a-z]", letter="[A-Za-z0-9]", runs="").replace(
        r"(?<=[\w.+]\s?&)", r"(?:(?<=[\w.+]&)|(?<=[\w.+]\s&))"
    ),
    re.VERBOSE,
)
_LANGUAGE_CODE = re.compile("[a-z]{0,8}")
_GRAPHEME = regex.compile(r"\X")
_IS_UNSPACED = regex.compile(f"[{_UNSPACED}]").match
_KATAKANA = regex.compile(r"[\p{Katakana}ー]{4,}")
# Writers add or omit these at will: joiners, soft hyphens, stress marks, the vowel points of
# Hebrew and Arabic, and the apostrophe inside a Ukrainian word.
_OPTIONAL = regex.compile(
    r"[\u00ad\u200c\u200d\u2060\u0301\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u0652\ufe0f]"
    r"|['’ʼ](?=[яюєї])"
)


class Case(IntEnum):
    LOWER = 0  # also a word of a script without capitals
    CAPITALISED = 1
    UPPER = 2
    DOTTED = 3  # an abbreviation in lower case, such as "p.m."


class Term(NamedTuple):
    """The components of an index term."""

    word: str
    case: Case
    language: str
    sign: str

    @classmethod
    def parse(cls, term: str) -> "Term":
        word, _, tag = term.partition("_")
        language = tag.lstrip("0123")
        digit = tag[1 : len(tag) - len(language)]
        sign = next(sign for sign in SIGN_DIGITS if SIGN_DIGITS[sign] == digit)
        return cls(word, Case(int(tag[:1] or 0)), language, sign)

    @property
    def spelling(self) -> str:
        word = self.word
        return (word, word.capitalize(), word.upper(), ".".join(word))[self.case] + self.sign


def split_words(text: str) -> list[str]:
    """Return the words of `text` as the index segments them, preserving case and signs."""
    if not text.isascii():
        text = _OPTIONAL.sub("", _normalise_characters(text))
    return [word for word, _ in _iter_words(text)]


def locate_words(text: str) -> list[tuple[str, int, int]]:
    """Return each word of `split_words`, with its start and end index in `text`."""
    characters = [
        (character, grapheme.span())
        for grapheme in _GRAPHEME.finditer(text)
        for character in _normalise_characters(grapheme[0])
    ]
    normalised = "".join(character for character, _ in characters)
    optional = {match.start() for match in _OPTIONAL.finditer(normalised)}
    spans = [span for index, (_, span) in enumerate(characters) if index not in optional]
    return [
        (word, spans[start][0], spans[end - 1][1])
        for word, (start, end) in _iter_words(_OPTIONAL.sub("", normalised))
    ]


def extract_index_terms(text: str, language: str | None) -> list[str]:
    return build_terms(split_words(text), language)


def build_terms(words: list[str], language: str | None) -> list[str]:
    code = _LANGUAGE_CODE.findall((language or "").lower())[0]
    return [_build_term(word, code) for word in words]


def split_sign(word: str) -> tuple[str, str]:
    """Return `word` without its sign, and the sign, such as the "+" of "Canal+"."""
    letters = word.rstrip("+#")
    return letters, word[len(letters) :]


def fold_word(word: str) -> str:
    """Return `word` in the form that starts its index term."""
    return split_sign(word)[0].replace("İ", "i").replace(".", "").lower()[:MAX_WORD_LENGTH]


def get_case(word: str) -> Case:
    if word == word.lower():
        return Case.DOTTED if "." in word else Case.LOWER
    return Case.UPPER if len(fold_word(word)) > 1 and word.isupper() else Case.CAPITALISED


def is_unspaced(word: str) -> bool:
    return bool(_IS_UNSPACED(word))


def _normalise_characters(text: str) -> str:
    return unicodedata.normalize("NFKC", text.replace("™", " "))


def _iter_words(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Yield each word of the normalised `text` with its span. "U.S." yields "US"."""
    for match in (_ASCII_WORD if text.isascii() else _WORD).finditer(text):
        word = match[0]
        if "." in word and word.isupper():
            yield word.replace(".", "").replace(" ", ""), match.span()
        elif word >= "ァ" and _KATAKANA.fullmatch(word):
            # A run of katakana may be a compound of several words, which ICU separates.
            end = match.start()
            for part in tokenize(word):
                yield part, (end, end := end + len(part))
        else:
            yield word, match.span()


@lru_cache(maxsize=100_000)
def _build_term(word: str, language: str) -> str:
    if word == "&":
        return AMPERSAND_TERM
    if is_unspaced(word):
        return f"{fold_word(word)}_"
    return f"{fold_word(word)}_{get_case(word):d}{SIGN_DIGITS[split_sign(word)[1]]}{language}"


@lru_cache(maxsize=100_000)
def compute_vocabulary_keys(term: str) -> frozenset[str]:
    """Return the key of each stem of `term`. A number or an unspaced letter has none."""
    word, _, tag = term.partition("_")
    if not tag or word.isdigit():
        return frozenset()
    family = get_script_family(get_script(word))
    return frozenset(
        build_vocabulary_key(family, compute_phonetic_key(romanise(stem)))
        for stem in list_stems(word)
    )

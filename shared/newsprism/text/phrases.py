"""The short phrases of a headline: n-grams of whole content words, in any script."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from newsprism.text.casing import normalize_all_caps
from newsprism.text.parts_of_speech import get_tag
from newsprism.text.stopwords import get_stop_words
from newsprism.text.word_frequencies import get_frequency, simplify_chinese
from newsprism.text.words import is_han, tokenize

MAX_PHRASE_WORDS = 3
MAX_HAN_WORDS = 5  # ICU splits a Chinese word that its dictionary lacks into characters.
MAX_WORD_LENGTH = 30  # A longer token is an address or a code.

# Bracketed labels, and numbers with a Chinese or Korean counter such as "10月" or "40대".
_IGNORED_SPAN = re.compile(r"\[[^\]]*\]|【[^】]*】|(?<![A-Za-z\d])\d+(?:[가-힣]+|[\u3400-\u9fff])")
_CLITIC = re.compile(r"^(?:[cdjlmnst]|qu|dell|all|nell|un)['’](?=\w)|['’][a-z]{1,2}$", re.I)
_KOREAN_PARTICLE = re.compile(
    "(?:에서|에게|으로|까지|부터|[에로와과])?(?:[은는이가을를의도만]|서)?$"
)
_INFLECTION = re.compile(r"[\u3040-\u309f]+|[가-힣]+다")  # Japanese endings and Korean predicates.
_NON_NOMINAL_TAGS = ("VBZ", "VBD", "VBN", "VBG", "RB")


class Phrase(NamedTuple):
    text: str
    words: tuple[str, ...]  # In lower case.
    previous_word: str  # The adjacent content words in lower case, or "" at a phrase boundary.
    next_word: str


class _Word(NamedTuple):
    text: str
    separator: str  # The space before the word, or "" in scripts without spaces.
    is_edge: bool  # Whether a phrase may start or end with the word.


@lru_cache(maxsize=4096)  # A growing topic is named repeatedly from the same headlines.
def extract_phrases(headline: str, language: str | None) -> tuple[Phrase, ...]:
    """Return the n-grams of `headline` that span no punctuation, nested ones included."""
    phrases = []
    for run in _split_runs(normalize_all_caps(headline), language):
        keys = [word.text.lower() for word in run]
        for start, first in enumerate(run):
            if not first.is_edge or not any(map(str.isalpha, first.text)):
                continue
            max_words = MAX_HAN_WORDS if is_han(first.text) else MAX_PHRASE_WORDS
            text = ""
            for end, word in enumerate(run[start : start + max_words], start + 1):
                text = (text + word.separator + word.text).lstrip()
                if word.is_edge and len(text) > 1:
                    context = _get_context(run, start, -1), _get_context(run, end - 1, 1)
                    phrases.append(Phrase(text, tuple(keys[start:end]), *context))
    return tuple(phrases)


def _get_context(run: list[_Word], index: int, step: int) -> str:
    """Return the word at `index + step` in lower case, if it can extend the word at `index`."""
    if not 0 <= index + step < len(run):
        return ""
    neighbour = run[index + step]
    return neighbour.text.lower() if neighbour.is_edge or len(run[index].text) == 1 else ""


def _split_runs(headline: str, language: str | None) -> Iterator[list[_Word]]:
    """Yield the sequences of words between punctuation, stop words and clitics."""
    run: list[_Word] = []
    separator = ""
    parts = _join_hyphenated(tokenize(_IGNORED_SPAN.sub("|", headline)))
    is_sentence_case = any(part.islower() and len(part) > 3 for part in parts)
    for token in parts:
        if token.isspace():
            separator = " "
            continue
        text = _remove_clitics(token)
        if _is_dangling_character(text, run):
            yield run
            run = []
        # A number or a capitalised stop word can continue a name: "iPhone 6", "Xbox One".
        follows_name = bool(run) and run[-1].text != run[-1].text.lower()
        is_content = _is_content_word(text, language) or (
            follows_name and (_is_short_number(text) or (is_sentence_case and text.istitle()))
        )
        is_linking = text == "of" or (text and is_han(text))
        if not token.startswith(text) or not (is_content or is_linking):
            yield run
            run = []
        if is_content or is_linking:
            run.append(_Word(text, separator, is_content))
        if not token.endswith(text):
            yield run
            run = []
        separator = ""
    yield run


def _is_dangling_character(word: str, run: list[_Word]) -> bool:
    """Return whether `word` is one Han character after two dictionary words: usually a verb."""
    return (
        len(word) == 1
        and is_han(word)
        and sum(len(previous.text) > 1 for previous in run[-2:]) == 2
    )


def _remove_clitics(token: str) -> str:
    """Return `token` without an elided article, a possessive or a Korean particle."""
    if not "가" <= token[-1] <= "힣":
        return _CLITIC.sub("", token)
    stem = _KOREAN_PARTICLE.sub("", token)
    # Korean personal names have three syllables, and the last one can resemble a particle.
    is_word = not stem or len(stem) > 2 or (len(stem) == 2 and get_frequency(stem, "ko"))
    return stem if is_word and not (stem and get_frequency(token, "ko")) else token


@lru_cache(maxsize=65_536)
def _is_content_word(word: str, language: str | None) -> bool:
    if not word[:1].isalnum() or word.isdecimal() or len(word) > MAX_WORD_LENGTH:
        return False
    is_english = language in ("en", None)
    if len(word) > 1 and (word.isupper() or (is_english and _is_proper_noun(word))):
        return True
    lower = simplify_chinese(word.lower())
    if lower in get_stop_words(language) or (len(word) == 1 and word < "\u3400"):
        return False
    if is_english and get_tag(lower).startswith(_NON_NOMINAL_TAGS):
        return False
    return not _INFLECTION.fullmatch(word) or (word[-1] == "다" and get_frequency(word, "ko") > 0)


def _is_short_number(word: str) -> bool:
    return word.isdecimal() and len(word) <= 2


def _is_proper_noun(word: str) -> bool:
    return word.istitle() and get_tag(word).startswith("NNP")


def _join_hyphenated(parts: list[str]) -> list[str]:
    """Join the words that ICU splits at a hyphen or an ampersand, such as Covid-19 and AT&T."""
    joined: list[str] = []
    for part in parts:
        if len(joined) > 1 and joined[-1] in "-&" and (joined[-2][0] + part[0]).isalnum():
            joined[-2:] = ["".join(joined[-2:]) + part]
        else:
            joined.append(part)
    return joined

"""Recognition of a name that is typed without its capitals, from how articles write it."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from newsprism.text.index_terms import split_words
from newsprism.text.parts_of_speech import get_tag
from newsprism.text.query.plain_text import is_name

MAX_CANDIDATE_WORDS = 10
MAX_CONNECTIVE_LENGTH = 4  # letters; a name or a title leaves such words in lower case
MAX_OCCURRENCES = 10  # per text
CONTEXT_LENGTH = 80  # characters

_SENTENCE_BOUNDARY = re.compile(r"[.!?:;|\n“”\"«»]|\s[-–—]\s")


def is_name_candidate(text: str) -> bool:
    """Return whether `text` has several words that would be a name if they had capitals."""
    chunks = text.split()
    is_cased = text.lower() != text.upper()
    return 2 <= len(chunks) <= MAX_CANDIDATE_WORDS and is_cased and not is_name(chunks)


def find_name_spelling(phrase: str, texts: Iterable[str]) -> str | None:
    """Return the commonest spelling of `phrase` as a name, if most uses in `texts` are names."""
    words = [
        "(?:and|&)" if word in ("and", "&") else re.escape(word) for word in split_words(phrase)
    ]
    pattern = re.compile(r"(?<!\w)" + r"[\s'’,-]{0,3}".join(words) + r"(?!\w)", re.IGNORECASE)
    spellings: Counter[str] = Counter()
    ordinary_count = 0
    for text in texts:
        for match in islice(pattern.finditer(text), MAX_OCCURRENCES):
            chunks = match[0].split()
            if not _has_name_capitals(chunks):
                ordinary_count += 1
            elif _is_informative(chunks, text, *match.span()):
                spellings[" ".join(chunks)] += 1
    return spellings.most_common(1)[0][0] if spellings.total() > ordinary_count else None


def _has_name_capitals(chunks: list[str]) -> bool:
    return not (chunks[0].islower() or chunks[-1].islower()) and not _has_lower_case_word(chunks)


def _is_informative(chunks: list[str], text: str, start: int, end: int) -> bool:
    """Return whether the capitals of `chunks` are not due to a sentence start or Title Case."""
    before = _SENTENCE_BOUNDARY.split(text[max(start - CONTEXT_LENGTH, 0) : start])[-1].split()
    after = _SENTENCE_BOUNDARY.split(text[end : end + CONTEXT_LENGTH])[0].split()
    if not before and not is_name(chunks):  # "Strike in France spreads"
        return False
    is_sentence_case = any(word.islower() and not _is_connective(word) for word in before + after)
    return is_sentence_case or (is_name(chunks) and not get_tag(chunks[-1].lower()))


def _is_connective(word: str) -> bool:
    return get_tag(word) in ("CC", "DT", "IN", "TO")


def _has_lower_case_word(words: list[str]) -> bool:
    return any(word.islower() and len(word) > MAX_CONNECTIVE_LENGTH for word in words)

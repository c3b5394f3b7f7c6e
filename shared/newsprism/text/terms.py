"""The stems of a text's content words, by which two texts on one subject are matched."""

import re
from functools import lru_cache

from anyascii import anyascii

from newsprism.text.stemming import stem_word
from newsprism.text.stopwords import get_stop_words
from newsprism.text.words import tokenize_words

APOSTROPHES = re.compile("['’]")
_CJK_RUN = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")
_CJK_RUN_OR_YEAR = re.compile(rf"{_CJK_RUN.pattern}|(?<![\d.,])20\d\d(?!\d)")


def extract_matching_terms(text: str, language: str | None) -> list[str]:
    """Return `extract_terms`, with character bigrams for Chinese, Japanese and Korean.

    Bigrams match whatever the word segmentation and the attached particles. Years are left out,
    because they match across languages and subjects.
    """
    runs = [] if text.isascii() else _CJK_RUN.findall(text)
    bigrams = dict.fromkeys(run[index : index + 2] for run in runs for index in range(len(run) - 1))
    return [*bigrams, *extract_terms(_CJK_RUN_OR_YEAR.sub(" ", text), language)]


def extract_terms(text: str, language: str | None) -> list[str]:
    """Return the distinct stems of the content words of `text`, in order."""
    stop_words = get_stop_words(language)
    words = tokenize_words(APOSTROPHES.sub(" ", text).lower())
    return list(
        dict.fromkeys(
            term for word in words if word not in stop_words and (term := stem_term(word))
        )
    )


@lru_cache(maxsize=65_536)
def stem_term(word: str) -> str:
    """Return the stem of the lower-case `word`, transliterated if it is Greek or Cyrillic.

    Both "путина" and "putin" give "putin". Other scripts are not transliterated, because the result
    would match no Latin spelling.
    """
    if word[0] >= "\u0530":
        return stem_word(word)
    return stem_word(anyascii(word).replace("'", "").replace(" ", "")) if len(word) > 1 else ""

"""Word frequencies in running text, from the lists of wordfreq."""

import gzip
from functools import cache
from importlib.resources import files

import msgspec


def get_frequency(word: str, language: str | None) -> float:
    """Return the frequency of `word`, or 0 if it is below 1e-6 or `language` has no list."""
    key = simplify_chinese(word) if language == "zh" else word
    return load_frequencies(language or "en").get(key.casefold(), 0.0)


def simplify_chinese(text: str) -> str:
    """Return `text` with Simplified characters, which the Chinese word lists use."""
    return text if text.isascii() else text.translate(_load_chinese_mapping())


@cache
def load_frequencies(language: str) -> dict[str, float]:
    """Return the frequency of each word of `language`, or nothing if wordfreq has no list."""
    from wordfreq import available_languages, get_frequency_dict

    return get_frequency_dict(language, "small") if language in available_languages("small") else {}


@cache
def _load_chinese_mapping() -> dict[int, str]:
    # `wordfreq.chinese` loads the same file, but requires jieba.
    data = files("wordfreq").joinpath("data/_chinese_mapping.msgpack.gz").read_bytes()
    return msgspec.msgpack.decode(gzip.decompress(data), type=dict[int, str])

"""Selection of the text to embed: an article's title and key sentences, within a token budget."""

import re
from collections.abc import Callable, Sequence
from itertools import chain, islice

from newsprism.core.events import Article
from newsprism.settings import PassageSettings
from newsprism.text.headlines import extract_body, extract_title
from newsprism.text.key_sentences import RANKINGS
from newsprism.text.words import split_sentences

TokenCounter = Callable[[Sequence[str]], list[int]]

BODY_PREFIX_LENGTH = 12_000  # Key sentences come from this many characters, or about 2,000 words.
MAX_TOKEN_LENGTH = 8  # No real text averages more characters than this for each token.
SPECIAL_TOKEN_COUNT = 2  # Such as [CLS] and [SEP], which the encoder adds to each text.
MIN_FRAGMENT_TOKENS = 12  # A shorter sentence fragment is uninformative.
MAX_OVERRUN_FACTOR = 1.3  # Truncation is by characters, so it may exceed the budget.
WRAPPED_LINE = re.compile(r"\n(?=[a-zß-ÿа-я])")


def build_passages(
    articles: Sequence[Article], count_tokens: TokenCounter, settings: PassageSettings
) -> list[str]:
    """Return the text to embed for each of `articles`: all of it if it fits the token budget."""
    return [_build_passage(article, count_tokens, settings) for article in articles]


def _build_passage(article: Article, count_tokens: TokenCounter, settings: PassageSettings) -> str:
    budget, max_length = settings.token_budget, settings.token_budget * MAX_TOKEN_LENGTH
    headline, body = extract_title(article)[:max_length], extract_body(article)[:BODY_PREFIX_LENGTH]
    text = f"{headline}\n{body}".strip()
    if len(text) <= budget or (len(text) < max_length and count_tokens([text])[0] <= budget):
        return text

    body = WRAPPED_LINE.sub(" ", body)
    sentences = dict.fromkeys(sentence[:max_length] for sentence in split_sentences(body))
    sentences.pop(headline, None)
    parts = [headline, *sentences]
    ranked = (index + 1 for index in RANKINGS[settings.key_sentences](headline, parts[1:]))
    selected: dict[int, str] = {}
    remaining_tokens = budget - SPECIAL_TOKEN_COUNT
    for index in islice(chain([0], ranked), budget):
        token_count = count_tokens([parts[index]])[0] - SPECIAL_TOKEN_COUNT
        selected[index] = _truncate_sentence(
            parts[index], token_count, remaining_tokens, count_tokens
        )
        remaining_tokens -= token_count
        if remaining_tokens < MIN_FRAGMENT_TOKENS:
            break
    return "\n".join(selected[index] for index in sorted(selected)).strip()


def _truncate_sentence(
    text: str, token_count: int, remaining_tokens: int, count_tokens: TokenCounter
) -> str:
    """Return the prefix of `text` that fits `remaining_tokens`, preferably ending at a space."""
    limit = float(remaining_tokens)
    while token_count > limit:
        text = text[: int(len(text) * (remaining_tokens / token_count))]
        if (space_index := text.rfind(" ", -20)) > 0:
            text = text[:space_index]
        token_count = count_tokens([text])[0] - SPECIAL_TOKEN_COUNT
        limit = MAX_OVERRUN_FACTOR * remaining_tokens
    return text

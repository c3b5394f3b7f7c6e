"""Decoding of the heads' per-token logits into mentions."""

from collections.abc import Iterator
from statistics import fmean
from typing import get_args

import numpy as np
import regex

from newsprism.core.arrays import Floats
from newsprism.core.events import EntityType, Mention, Tone, ToneLabel

Offsets = list[tuple[int, int]]  # each token's span in its text; empty for a special token

ENTITY_TYPES: tuple[EntityType, ...] = get_args(EntityType)
TONE_LABELS: tuple[ToneLabel, ...] = get_args(ToneLabel)

# The entity head's channels: a token's IOB2 tag, its name's type, and whether the token also
# holds characters before or after the name, as "한국의" does.
OUTSIDE, BEGIN, INSIDE = range(3)
TAG_CHANNELS, TYPE_CHANNELS, AFFIX_CHANNELS = slice(0, 3), slice(3, 6), slice(6, 8)
ENTITY_CHANNEL_COUNT = 8

MIN_WORD_PROBABILITY = 0.5  # that a word is in a name: the mean over its tokens
MIN_NAME_PROBABILITY = 0.65  # the same over a whole name; fragments mostly score less
MIN_CHARACTER_PROBABILITY = 0.9  # the same for a name of one character, such as "美"
MIN_TONE_PROBABILITY = 0.5  # A less probable negative or positive verdict is neutral.

# Two adjacent letters are in one word, except in the scripts that have no spaces.
_LETTER = r"[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{LineBreak=SA}]]"
WORD_INTERIOR = regex.compile(rf"(?V1)(?<={_LETTER}){_LETTER}|\p{{M}}")
# The clitics and particles that share a word or a token with a name. Since a name may begin or end
# with the same letters, they are removed only where the head agrees.
PREFIX = regex.compile(r"[وف]?(?:لل|[بل])|[وف]|[在的與与和對对是於于]")
SUFFIX = regex.compile(
    r"(?:에게|한테|으로|부터|까지|보다|처럼|마저|조차|라고|라는|[이였었]다|입니다"
    r"|[은는이가을를의에엔와과도로만서선나랑씨측산발행]){1,3}$|[的在是與与和のはがをにでと]$"
)
# These particles end no name. "은" and "을" end only short ones, such as "김정은".
CERTAIN_SUFFIX = regex.compile(r"(?:에서는?|에게는?|으로|[는를]|(?<=\w{4})[은을])$")
NAME = regex.compile(r"[\p{L}\p{N}].*(?<=[\p{L}\p{M}\p{N}+]|\.\p{L}\.)")


def decode_mentions(
    text: str, offsets: Offsets, entity_logits: Floats, tone_logits: Floats
) -> tuple[Mention, ...]:
    """Return the mentions in `text`. Row i of the logits belongs to the token at `offsets[i]`."""
    return tuple(
        Mention(
            text[start:end],
            entity_type,
            start,
            end,
            None if entity_type == "location" else decode_tone(tone_logits[tokens]),
        )
        for start, end, entity_type, tokens in decode_names(text, offsets, entity_logits)
    )


def decode_names(
    text: str, offsets: Offsets, logits: Floats
) -> Iterator[tuple[int, int, EntityType, slice]]:
    """Yield the start, the end, the type and the token range of each name in `text`."""
    tags = _compute_softmax(logits[: len(offsets), TAG_CHANNELS])
    scores = (1 - tags[:, OUTSIDE]).tolist()
    begins = (tags[:, BEGIN] > tags[:, INSIDE]).tolist()
    for tokens in _join_words(text, offsets, scores, begins):
        name = _trim_span(text, offsets[tokens], logits[tokens, AFFIX_CHANNELS])
        if name and any(map(str.isalpha, name[0])):
            minimum = MIN_NAME_PROBABILITY if len(name[0]) > 1 else MIN_CHARACTER_PROBABILITY
            if fmean(scores[tokens]) >= minimum:
                entity_type = ENTITY_TYPES[logits[tokens, TYPE_CHANNELS].sum(axis=0).argmax()]
                yield name.start(), name.end(), entity_type, tokens


def decode_tone(logits: Floats) -> Tone:
    """Return the tone towards a name, given the `logits` of its tokens."""
    probabilities = _compute_softmax(logits.mean(axis=0))
    is_sure = probabilities.max() >= MIN_TONE_PROBABILITY
    label = TONE_LABELS[probabilities.argmax()] if is_sure else "neutral"
    return Tone(label, round(float(probabilities[TONE_LABELS.index(label)]), 3))


def _join_words(
    text: str, offsets: Offsets, scores: list[float], begins: list[bool]
) -> list[slice]:
    """Return the token range of each name: adjacent words on one line."""
    spans: list[slice] = []
    for word in _find_words(text, offsets, scores):
        first, stop = _remove_affix_tokens(text, offsets, scores, *word)
        if fmean(scores[first:stop]) >= MIN_WORD_PROBABILITY:
            gap = text[offsets[first - 1][1] : offsets[first][1]]
            if spans and spans[-1].stop == first and not begins[first] and "\n" not in gap:
                first = spans.pop().start
            spans.append(slice(first, stop))
    return spans


def _find_words(text: str, offsets: Offsets, scores: list[float]) -> Iterator[tuple[int, int]]:
    """Yield the token range of each word with a token that reaches `MIN_WORD_PROBABILITY`."""

    def continues_word(index: int) -> bool:
        if not 0 < index < len(offsets):
            return False
        (start, end), previous_end = offsets[index], offsets[index - 1][1]
        return start < end and (start < previous_end or bool(WORD_INTERIOR.match(text, start)))

    stop = 0
    for index, score in enumerate(scores):
        if (
            score >= MIN_WORD_PROBABILITY
            and index >= stop
            and offsets[index][0] < offsets[index][1]
        ):
            first, stop = index, index + 1
            while continues_word(first):
                first -= 1
            while continues_word(stop):
                stop += 1
            yield first, stop


def _remove_affix_tokens(
    text: str, offsets: Offsets, scores: list[float], first: int, stop: int
) -> tuple[int, int]:
    """Return the word's token range without outer tokens that score low and spell an affix."""
    inner = [index for index in range(first, stop) if scores[index] >= MIN_WORD_PROBABILITY]
    has_prefix = PREFIX.fullmatch(text, offsets[first][0], offsets[inner[0]][0])
    has_suffix = SUFFIX.fullmatch(text, offsets[inner[-1]][1], offsets[stop - 1][1])
    return inner[0] if has_prefix else first, inner[-1] + 1 if has_suffix else stop


def _trim_span(text: str, offsets: Offsets, affix_logits: Floats) -> regex.Match[str] | None:
    """Match the tokens' text without the affixes inside its outer tokens, and punctuation."""
    start, end = offsets[0][0], offsets[-1][1]
    if affix_logits[0, 0] > 0 and (prefix := PREFIX.match(text, start, offsets[0][1] - 1)):
        start = prefix.end()
    if affix_logits[-1, 1] > 0 and (suffix := SUFFIX.search(text, offsets[-1][0] + 1, end)):
        end = suffix.start()
    if suffix := CERTAIN_SUFFIX.search(text, start + 1, end):
        end = suffix.start()
    return NAME.search(text, start, end)


def _compute_softmax(logits: Floats) -> Floats:
    exponentials: Floats = np.exp(logits - logits.max(axis=-1, keepdims=True))
    exponentials /= exponentials.sum(axis=-1, keepdims=True)
    return exponentials

"""Labelled spans, read from JSON Lines files of IOB2 tags or of tone targets."""

import gzip
import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import msgspec
import regex

from newsprism.core.events import ToneLabel
from newsprism.errors import NewsprismError

TYPES_BY_TAG = {"PER": "person", "ORG": "organization", "LOC": "location"}
HELD_OUT_INTERVAL = 12  # One text in this many is held out, for calibration and the report.
NAMELESS_SHARE = 0.2  # of the sentences without names, which add little, this share is used
TITLE_CASE_SHARE = 0.12
MAX_LANGUAGE_BYTES = 450_000  # of text per language, which balances them and bounds the time
UNSPACED_END = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uffef·(«“-]$")
UNSPACED_START = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uffef·.,;:!?%)»”-]|['’]\w{0,2}$|n't$"
)


class Span(NamedTuple):
    start: int
    end: int
    label: str  # an entity type or a tone label


class Example(NamedTuple):
    text: str
    spans: tuple[Span, ...]
    group: str  # the language or the data set, for the report

    @property
    def is_held_out(self) -> bool:
        return zlib.crc32(self.text.encode()) % HELD_OUT_INTERVAL == 0


class TaggedSentence(msgspec.Struct):
    tokens: list[str]
    gold_tags: list[Annotated[str, msgspec.Meta(pattern="^(O|[BI]-.+)$")]]
    language: str = "all"

    def __post_init__(self) -> None:
        if len(self.tokens) != len(self.gold_tags):
            raise ValueError("`tokens` and `gold_tags` differ in length")


class ToneTarget(msgspec.Struct):
    text: str
    start: int
    end: int
    gold_tone: ToneLabel
    dataset: str = "all"

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end <= len(self.text):
            raise ValueError(f"`start` {self.start} and `end` {self.end} are not a span of `text`")


Row = TypeVar("Row", TaggedSentence, ToneTarget)


def read_entity_examples(path: Path) -> list[Example]:
    return [_join_tokens(sentence) for sentence in _read_rows(path, TaggedSentence)]


def read_tone_examples(path: Path) -> list[Example]:
    """Return one example per distinct text, with all its targets."""
    spans = defaultdict(list)
    for row in _read_rows(path, ToneTarget):
        spans[row.text, row.dataset].append(Span(row.start, row.end, row.gold_tone))
    return [Example(text, tuple(targets), group) for (text, group), targets in spans.items()]


def augment_entity_examples(examples: Sequence[Example]) -> list[Example]:
    """Drop most examples without names, and add Title Case copies of a share of the rest."""
    generator = random.Random(0)
    kept: list[Example] = []
    sizes: Counter[str] = Counter()
    for example in examples:
        if example.spans or generator.random() < NAMELESS_SHARE:
            sizes[example.group] += len(example.text.encode())
            if sizes[example.group] <= MAX_LANGUAGE_BYTES:
                kept.append(example)
    copies = [
        example._replace(text=convert_to_title_case(example.text, generator))
        for example in kept
        if generator.random() < TITLE_CASE_SHARE
    ]
    return list(dict.fromkeys(kept + copies))


def convert_to_title_case(text: str, generator: random.Random) -> str:
    """Capitalise all words of `text`, or only the longer ones, without changing any offset."""
    min_length = generator.choice([1, 3, 4])
    pattern = rf"(?<![\w'’])\p{{Ll}}(?=\w{{{min_length - 1}}})"
    return str(regex.sub(pattern, lambda match: match[0].upper()[0], text))


def _read_rows(path: Path, row_type: type[Row]) -> Iterator[Row]:
    try:
        content = path.read_bytes()
        content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except (OSError, EOFError, zlib.error) as error:
        raise NewsprismError(f"cannot read {path}: {error}") from error
    for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        try:
            if line.strip():
                yield msgspec.json.decode(line, type=row_type)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise NewsprismError(f"{path}, line {number}: {error}") from error


def _join_tokens(sentence: TaggedSentence) -> Example:
    """Restore the spacing of running text. Tags of other types than `TYPES_BY_TAG` are ignored."""
    text, previous_tag = "", "O"
    spans: list[Span] = []
    for token, tag in zip(sentence.tokens, sentence.gold_tags, strict=True):
        if text and not (UNSPACED_END.match(text[-1]) or UNSPACED_START.match(token)):
            text += " "
        start, text = len(text), text + token
        if label := TYPES_BY_TAG.get(tag[2:]):
            if tag[0] == "I" and previous_tag[2:] == tag[2:]:
                start = spans.pop().start
            spans.append(Span(start, len(text), label))
        previous_tag = tag
    return Example(text, tuple(spans), sentence.language)

"""Reading labelled articles from input files and from TOML topics files."""

import logging
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec

from newsprism.core.events import Article
from newsprism.encoding.articles import embed_articles
from newsprism.encoding.base import Encoder
from newsprism.errors import BadRecord, NewsprismError
from newsprism.intake import (
    Rejected,
    Skipped,
    get_labels,
    normalize_label,
    parse_article,
    read_articles,
)
from newsprism.models import Example
from newsprism.models.keywords import WILDCARD, Keywords, normalize_text
from newsprism.settings import PassageSettings, Settings
from newsprism.text.casing import split_identifier
from newsprism.text.locales import parse_language_code

BATCH_SIZE = 256  # articles embedded per progress update
MAX_REJECTED_FRACTION = 0.1  # Above this fraction of invalid records, the whole file is rejected.

Files = Sequence[str | Path]

log = logging.getLogger(__name__)


class ProgressListener(Protocol):
    def advance(self, article_count: int, /) -> None: ...

    def reject(self, rejected: Rejected, /) -> None: ...


class _LoggingProgress:
    def advance(self, article_count: int) -> None:
        pass

    def reject(self, rejected: Rejected) -> None:
        log.warning("Rejected a record", extra={"where": rejected.where, "reason": rejected.reason})


DEFAULT_PROGRESS: ProgressListener = _LoggingProgress()


class LabelledArticle(NamedTuple):
    article: Article
    labels: tuple[str, ...]


class TopicTable(msgspec.Struct, forbid_unknown_fields=True):
    """One table of a topics file."""

    name: str = ""  # the display name; defaults to the id
    description: str = ""
    examples: list[str] = []
    keywords: dict[str, list[str]] = {}  # by language
    off_topic: bool = False  # whether the examples are negatives

    def __post_init__(self) -> None:
        if self.off_topic and self.keywords:
            raise ValueError("a table with `off_topic = true` cannot have `keywords`")
        for language, keywords in self.keywords.items():
            if parse_language_code(language) != language:
                raise ValueError(f"`keywords.{language}`: expected a language code, such as en")
            for keyword in keywords:
                if not normalize_text(keyword) or WILDCARD in keyword.strip(WILDCARD):
                    raise ValueError(
                        f"keyword {keyword!r} must contain a word, and may have {WILDCARD} only "
                        "at its start or end"
                    )


def read_labelled_articles(
    files: Files, settings: Settings, progress: ProgressListener = DEFAULT_PROGRESS
) -> list[LabelledArticle]:
    """Return the valid labelled records of `files`, or raise if there is none."""
    rows: list[LabelledArticle] = []
    unlabelled: list[Rejected] = []
    for path in _list_paths(files):
        if _is_topics_file(path):
            rows += read_topics(Path(path))
            continue
        items = list(read_articles([path], settings))
        _check_rejection_rate(path, items)
        for item in items:
            if isinstance(item, Rejected):
                progress.reject(item)
            elif (labels := get_labels(item, settings)) is None:
                unlabelled.append(Rejected(f"{path}, article {item.id}", "it has no labels field"))
            else:
                rows.append(LabelledArticle(item, tuple(labels)))
    if not rows:
        hint = "; set the labels field with --field labels=NAME" if unlabelled else ""
        raise NewsprismError(f"the input has no labelled articles{hint}")
    for rejected in unlabelled:
        progress.reject(rejected)
    return rows


def read_topics(path: Path) -> list[LabelledArticle]:
    """Return the examples of a topics file, including each topic's name and description."""
    rows = []
    for id, table in _read_tables(path).items():
        name, labels = ("", ()) if table.off_topic else (table.name or split_identifier(id), (id,))
        try:
            texts = filter(str.strip, [name, table.description, *table.examples])
            rows += [LabelledArticle(parse_article({"body": text}, 0.0), labels) for text in texts]
        except BadRecord as error:
            raise NewsprismError(f"{path}, topic {id!r}: {error}") from error
    return rows


def read_topic_names(files: Files) -> dict[str, str]:
    """Return the display names that the topics files among `files` define, by topic id."""
    tables = ((" ".join(id.split()), table) for id, table in _list_tables(files))
    return {id: table.name.strip() or id for id, table in tables if not table.off_topic}


def read_keywords(files: Files) -> Keywords:
    """Return the keywords that the topics files among `files` define."""
    return {id: table.keywords for id, table in _list_tables(files) if table.keywords}


def embed_examples(
    rows: Sequence[LabelledArticle],
    encoder: Encoder,
    settings: PassageSettings,
    progress: ProgressListener = DEFAULT_PROGRESS,
) -> list[Example]:
    examples: list[Example] = []
    for start in range(0, len(rows), BATCH_SIZE):
        articles, labels = zip(*rows[start : start + BATCH_SIZE], strict=True)
        examples += map(Example, embed_articles(articles, encoder, settings), labels)
        progress.advance(len(articles))
    return examples


def normalize_labels(examples: Sequence[Example], topics: Sequence[str]) -> list[Example]:
    """Map each label to its spelling in `topics`, or else to its most frequent spelling."""
    counts = Counter(" ".join(label.split()) for example in examples for label in example.labels)
    spellings: dict[str, str] = {}
    for label in [*topics, *(label for label, _ in counts.most_common())]:
        spellings.setdefault(normalize_label(label), label)

    def get_spelling(label: str) -> str:
        return label if label in topics else spellings[normalize_label(label)]

    label_sets = (map(get_spelling, filter(str.strip, example.labels)) for example in examples)
    return [
        Example(example.item, tuple(dict.fromkeys(labels)))
        for example, labels in zip(examples, label_sets, strict=True)
    ]


def deduplicate_examples(examples: Sequence[Example]) -> list[Example]:
    """Return one example per passage, with the union of its labels."""
    by_passage: dict[str, Example] = {}
    for example in examples:
        first = by_passage.get(passage := example.item.embedding.passage, example)
        labels = tuple(dict.fromkeys(first.labels + example.labels))
        by_passage[passage] = Example(first.item, labels)
    return list(by_passage.values())


def _check_rejection_rate(path: str, items: Sequence[Article | Rejected]) -> None:
    """Raise if so many records are invalid that the rest would train a wrong model."""
    rejected = [item for item in items if isinstance(item, Rejected)]
    errors = [item for item in rejected if not isinstance(item, Skipped)]
    for error in errors:
        if error.is_whole_input:
            raise NewsprismError(f"{error.where}: {error.reason}")
    if len(errors) > max(1, MAX_REJECTED_FRACTION * len(items)):
        raise NewsprismError(
            f"{len(errors):,} of the {len(items):,} records of {path} are invalid, so the file "
            f"was rejected; the first is {errors[0].where}: {errors[0].reason}"
        )


def _list_paths(files: Files) -> list[str]:
    """Return `files` as a list of strings. A bare string is treated as one path."""
    return [files] if isinstance(files, str) else [*map(str, files)]


def _is_topics_file(path: str) -> bool:
    return path.lower().endswith(".toml")


def _list_tables(files: Files) -> list[tuple[str, TopicTable]]:
    paths = filter(_is_topics_file, _list_paths(files))
    return [entry for path in paths for entry in _read_tables(Path(path)).items()]


def _read_tables(path: Path) -> dict[str, TopicTable]:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        raise NewsprismError(f"{path}: no such file") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise NewsprismError(f"{path} is not valid TOML in UTF-8: {error}") from error
    tables = {}
    for id, fields in document.items():
        try:
            tables[id] = msgspec.convert(fields, TopicTable)
        except msgspec.ValidationError as error:
            raise NewsprismError(f"{path}, topic {id!r}: {error}") from error
    return tables

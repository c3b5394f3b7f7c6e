"""Articles as JSON Lines, CSV, Excel or a table for the terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, tzinfo
from functools import partial
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, NamedTuple

import msgspec

from newsprism.core.events import Labeled
from newsprism.rendering.entities import EntitySheet, build_entity_cells
from newsprism.rendering.sheets import BYTE_ORDER_MARK, add_sheet, create_workbook, format_csv_line
from newsprism.rendering.summaries import Summaries
from newsprism.rendering.terminal import format_row, get_terminal_width

if TYPE_CHECKING:
    from newsprism.storage.queries.views import ArticleView

Format = Literal["jsonl", "csv", "xlsx", "table"]

COLUMNS = (
    "id", "published_at", "source", "language", "title", "translation", "status", "novelty",
    "topics", "topic_ids", "scores", "story", "story_id", "story_sources", "duplicate_of", "url",
    "model", "meta", "section", "country", "excerpt", "sentence", "text_extent",
    "entities", "negative_towards", "positive_towards",
)  # fmt: skip
OPTIONAL_COLUMNS = "watches", "body"  # present only if the rows have these fields
MAX_META_COLUMNS = 200  # Further input fields appear only in the column `meta`.


class OutputRow(NamedTuple):
    """An article, with the fields that only a stored article has."""

    article: Labeled
    publisher: str | None = None
    excerpt: str | None = None
    sentence: str | None = None
    score: float | None = None
    watches: list[str] | None = None
    body: str | None = None

    @classmethod
    def from_item(cls, item: Labeled | ArticleView) -> OutputRow:
        if isinstance(item, Labeled):
            return cls(item)
        return cls(*(getattr(item, name) for name in cls._fields))


def write_articles(
    articles: Iterable[Labeled | ArticleView], format: Format, out: BinaryIO, zone: tzinfo = UTC
) -> None:
    """Stream `articles` to `out`. Workbooks, and CSV of stored articles, are buffered on disk.

    The times in a workbook are in `zone`.
    """
    writers: dict[Format, Callable[[Iterator[OutputRow], BinaryIO], None]] = {
        "jsonl": _write_jsonl,
        "csv": _write_csv,
        "xlsx": partial(_write_xlsx, zone=zone),
        "table": _write_table,
    }
    writers[format](map(OutputRow.from_item, articles), out)
    out.flush()


def _write_jsonl(entries: Iterator[OutputRow], out: BinaryIO) -> None:
    for entry in entries:
        names = [name for name in ("sentence", "score", "watches") if getattr(entry, name)]
        names += ["body"] * (entry.body is not None)
        fields = {name: getattr(entry, name) for name in names}
        record = msgspec.structs.asdict(entry.article) | fields if fields else entry.article
        _write_line(msgspec.json.encode(record) + b"\n", out)


def _write_csv(entries: Iterator[OutputRow], out: BinaryIO) -> None:
    """For articles that are still being labelled, take the columns from the first one."""
    first = list(islice(entries, 1))
    with _Spool() as spool:
        spool.extend(chain(first, entries) if first and first[0].publisher else first)
        _write_line(BYTE_ORDER_MARK + format_csv_line(spool.columns), out)
        for entry in chain(spool, entries):
            _write_line(format_csv_line(spool.get_cells(entry)), out)


def _write_xlsx(entries: Iterator[OutputRow], out: BinaryIO, zone: tzinfo) -> None:
    workbook, summaries, entities = create_workbook(), Summaries(), EntitySheet()
    with _Spool() as spool:
        try:
            spool.extend(entries)
        finally:  # On interruption too, save the rows so far as a valid workbook.
            rows = (spool.get_cells(entry) for entry in spool)
            add_sheet(workbook, "Articles", spool.columns, rows, zone)
            for entry in spool:
                summaries.add(entry.article, entry.publisher)
                entities.add_article(entry.article)
            add_sheet(workbook, "Stories", *summaries.build_story_sheet(), zone)
            add_sheet(workbook, "Topics", *summaries.build_topic_sheet(), zone)
            add_sheet(workbook, "Entities", *entities.build_sheet())
            workbook.save(out)


def _write_table(entries: Iterator[OutputRow], out: BinaryIO) -> None:
    width = get_terminal_width()
    label_width = min(36, width * 3 // 10)
    for index, (article, _, _, sentence, *_) in enumerate(entries):
        if sentence:
            day = article.published_at and article.published_at.date()
            row = {"DATE": day, "SOURCE": article.source, "LANG": article.language}
            row["SENTENCE"], widths = sentence, [10, label_width // 2, 4]
        else:
            topics = ", ".join(topic.name for topic in article.topics)
            row = {"STATUS": article.status, "TOPIC": topics, "LANG": article.language}
            row["HEADLINE"] = article.title or f"(no headline; id {article.id})"
            widths = [6, label_width, 4]
        widths.append(max(8, width - sum(widths) - 6))
        for line in [list(row)] * (not index) + [list(row.values())]:
            _write_line(format_row(line, widths).encode() + b"\n", out)


class _Spool:
    """A temporary file that buffers rows until all their `meta` keys are known."""

    def __init__(self) -> None:
        self.meta_keys: dict[str, None] = {}
        self._fixed_columns: list[str] = list(COLUMNS)
        self._count = 0

    def __enter__(self) -> _Spool:
        self._file = TemporaryFile()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[OutputRow]:
        self._file.seek(0)
        return (_decode_entry(self._file.readline()) for _ in range(self._count))

    @property
    def columns(self) -> list[str]:
        fixed = self._fixed_columns
        return [*fixed, *(f"meta.{name}" if name in fixed else name for name in self.meta_keys)]

    def get_cells(self, entry: OutputRow) -> list[Any]:
        return _get_cells(entry, self._fixed_columns, self.meta_keys)

    def extend(self, entries: Iterable[OutputRow]) -> None:
        for entry in entries:
            self._file.write(msgspec.json.encode(entry) + b"\n")
            if not self._count:
                present = (name for name in OPTIONAL_COLUMNS if getattr(entry, name) is not None)
                self._fixed_columns += present
            self._count += 1
            for name in entry.article.meta:
                if len(self.meta_keys) < MAX_META_COLUMNS:
                    self.meta_keys[name] = None


_decode_entry = msgspec.json.Decoder(OutputRow).decode


def _get_cells(entry: OutputRow, columns: Iterable[str], meta_keys: Iterable[str]) -> list[Any]:
    article = entry.article
    topics, story = article.topics, article.story
    derived = {
        "translation": article.translation and article.translation.english,
        "topics": "; ".join(topic.name for topic in topics),
        "topic_ids": "; ".join(topic.id for topic in topics),
        "scores": "; ".join(f"{topic.score:.2f}" for topic in topics),
        "story": story.name,
        "story_id": story.id,
        "story_sources": story.sources,
        "meta": _flatten_value(article.meta or None),
        "section": article.section and article.section.name,
        "excerpt": entry.excerpt or None,
        "sentence": entry.sentence,
        **build_entity_cells(article),
        "watches": "; ".join(entry.watches or ()) or None,
        "body": entry.body or None,
    }
    cells = [derived[name] if name in derived else getattr(article, name) for name in columns]
    return cells + [_flatten_value(article.meta.get(name)) for name in meta_keys]


def _flatten_value(value: Any) -> Any:
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list) else value


def _write_line(line: bytes, out: BinaryIO) -> None:
    out.write(line)
    out.flush()

"""Trends as JSON, CSV, an Excel workbook or tables for the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, BinaryIO, Literal

import msgspec

from newsprism.rendering.entities import format_entity_counts
from newsprism.rendering.sheets import BYTE_ORDER_MARK, add_sheet, create_workbook, format_csv_line
from newsprism.rendering.terminal import format_table
from newsprism.text.query.tone import TONE_LABELS

if TYPE_CHECKING:
    from newsprism.storage.queries.trends import Trends

TrendsFormat = Literal["json", "csv", "xlsx", "table"]
Table = tuple[list[str], list[list[Any]]]


def write_trends(trends: Trends, format: TrendsFormat, out: BinaryIO) -> None:
    """Write `trends` to `out`. CSV has only the time series; other formats have every table."""
    if format == "json":
        out.write(msgspec.json.format(msgspec.json.encode(trends)) + b"\n")
    elif format == "csv":
        columns, rows = _build_time_table(trends)
        out.write(BYTE_ORDER_MARK + b"".join(map(format_csv_line, [columns, *rows])))
    elif format == "xlsx":
        workbook = create_workbook()
        add_sheet(workbook, "Summary", *_build_summary_table(trends))
        add_sheet(workbook, f"By {trends.by}", *_build_time_table(trends))
        add_sheet(workbook, "Peaks", *_build_peak_table(trends))
        add_sheet(workbook, "Stories", *_build_story_table(trends))
        add_sheet(workbook, "Coverage", *_build_coverage_table(trends))
        add_sheet(workbook, "Named with", *_build_co_mention_table(trends))
        workbook.save(out)
    else:
        tables = [
            "\n".join(format_table(*table)) for table in _build_terminal_tables(trends) if table[1]
        ]
        out.write("\n\n".join(tables).encode() + b"\n")
    out.flush()


def _build_summary_table(trends: Trends) -> Table:
    columns = ["query", "articles", "sources", "share", "previous_articles", "change", "read_as"]
    rows = [msgspec.structs.asdict(series) for series in trends.series]
    columns += ["headline_only", "teaser_only", *TONE_LABELS]
    for row in rows:
        row.update(headline_only=row["partial_texts"].headline)
        row.update(teaser_only=row["partial_texts"].teaser, **msgspec.structs.asdict(row["tone"]))
    omitted = () if trends.comparable else ("previous_articles",)
    return columns, [[None if name in omitted else row[name] for name in columns] for row in rows]


def _build_time_table(trends: Trends) -> Table:
    return [trends.by, "query", "articles", "sources", "share", "partial", *TONE_LABELS], [
        [
            point.start,
            series.query,
            point.articles,
            point.sources,
            point.share,
            point.partial,
            *msgspec.structs.astuple(point.tone),
        ]
        for series in trends.series
        for point in series.points
    ]


def _build_peak_table(trends: Trends) -> Table:
    return ["query", "peak", "articles", "story", "story_articles"], [
        [series.query, peak.start, peak.articles, peak.story.name, peak.story.articles]
        for series in trends.series
        for peak in series.peaks
    ]


def _build_story_table(trends: Trends) -> Table:
    return ["query", "articles", "story"], [
        [series.query, story.articles, story.name]
        for series in trends.series
        for story in series.top_stories
    ]


def _build_co_mention_table(trends: Trends) -> Table:
    return ["query", "named_with", "type", "articles"], [
        [series.query, entity.name, entity.type, entity.articles]
        for series in trends.series
        for entity in series.co_mentions
    ]


def _build_coverage_table(trends: Trends) -> Table:
    from newsprism.storage.queries.views import Count

    return ["query", "by", "value", "articles"], [
        [series.query, name, count.value, count.articles]
        for series in trends.series
        for name, counts in (
            ("source", series.top_sources),
            ("country", series.top_countries),
            ("language", series.top_languages),
        )
        for count in (*counts, Count("unknown", series.unknown[name]))
        if count.articles
    ]


def _build_terminal_tables(trends: Trends) -> list[Table]:
    summary = [
        [
            series.query,
            series.articles,
            series.sources,
            f"{series.share:.0%}",
            series.previous_articles if trends.comparable else None,
            None if series.change is None else f"{series.change:+.0%}",
        ]
        for series in trends.series
    ]
    steps = [
        [
            f"{points[0].start}{' (partial)' if points[0].partial else ''}",
            *(f"{point.articles} ({point.share:.0%})" if point.articles else 0 for point in points),
        ]
        for points in zip(*(series.points for series in trends.series), strict=True)
    ]
    peaks = [[*row, count, story] for *row, story, count in _build_peak_table(trends)[1]]
    top_values: dict[tuple[str, str], list[str]] = {}
    for query, name, value, articles in _build_coverage_table(trends)[1]:
        top_values.setdefault((query, name), []).append(f"{value} ({articles})")
    tones = [
        [
            series.query,
            *msgspec.structs.astuple(series.tone),
            format_entity_counts(series.co_mentions),
        ]
        for series in trends.series
        if series.tone.total or series.co_mentions
    ]
    return [
        (["query", "articles", "sources", "share", "before", "change"], summary),
        (["query", *TONE_LABELS, "named with"], tones),
        ([trends.by, *(series.query for series in trends.series)], steps),
        (["query", "peak", "articles", "in story", "story"], peaks),
        _build_story_table(trends),
        (
            ["query", "by", "most articles"],
            [[*key, ", ".join(top)] for key, top in top_values.items()],
        ),
    ]

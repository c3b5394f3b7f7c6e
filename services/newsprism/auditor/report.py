"""The HTML report, which shows a self-organising map of the articles and the suggestions."""

from collections import defaultdict
from collections.abc import Iterator
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np

from newsprism.auditor.findings import Findings
from newsprism.auditor.paths import check_output_path
from newsprism.auditor.som import assign_cells, count_topics, reduce_dimensions
from newsprism.core.output_files import open_output
from newsprism.rendering.reports import render_report

MAX_SUGGESTIONS = 1_000
ARTICLES_PER_CELL = 5  # the target mean, within the bounds `MIN_SIDE` and `MAX_SIDE`
MIN_SIDE, MAX_SIDE = 3, 24
PALETTE = (
    "#3b7dd8", "#e8863a", "#3aa981", "#b560c9", "#d9b52b", "#3cb9d1",
    "#e06a8f", "#8a9a2f", "#9c6b45", "#7468d6", "#1f6f78", "#c4453c",
)  # fmt: skip
DEFAULT_COLOUR = "#9aa4b5"  # for topics beyond the palette, and for cells without a topic


def write_report(findings: Findings, path: Path | str) -> None:
    """Write the report as one self-contained HTML file."""
    check_output_path(Path(path), findings.inputs)
    with open_output(Path(path)) as file:
        file.write(_render_html(findings).encode())


def _render_html(findings: Findings) -> str:
    dataset, suggestions = findings.dataset, findings.suggestions
    observed, sizes = dataset.indicators, dataset.indicators.sum(0)
    largest_first = np.argsort(-sizes, kind="stable")
    colours = dict(zip(largest_first.tolist(), PALETTE, strict=False))
    corrected = observed.copy()
    for issue in findings.issues:
        corrected[issue.row] = issue.suggested
    removed_counts, added_counts = (observed & ~corrected).sum(0), (corrected & ~observed).sum(0)
    side = int(np.clip(isqrt(len(observed) // ARTICLES_PER_CELL), MIN_SIDE, MAX_SIDE))
    return render_report(
        Path(__file__).with_name("report.html"),
        method=findings.method,
        articles=len(observed),
        topics=[
            (
                dataset.topics[topic],
                colours.get(topic, DEFAULT_COLOUR),
                sizes[topic],
                removed_counts[topic],
                added_counts[topic],
            )
            for topic in largest_first
        ],
        side=side,
        cells=list(_describe_cells(findings, side, colours)),
        suggestions=suggestions[:MAX_SUGGESTIONS],
        total=len(suggestions),
        skipped=findings.skipped,
    )


def _describe_cells(
    findings: Findings, side: int, colours: dict[int, str]
) -> Iterator[dict[str, Any]]:
    """Describe each occupied cell, with its most frequent labels and the ranks of its issues."""
    dataset = findings.dataset
    cells = assign_cells(reduce_dimensions(findings.vectors), side)
    counts = count_topics(cells, dataset.indicators, side)
    suspects = defaultdict(list)
    for rank, issue in enumerate(findings.issues, 1):
        suspects[cells[issue.row]].append(rank)
    occupied, examples, sizes = np.unique(cells, return_index=True, return_counts=True)
    for cell, example, size in zip(occupied, examples, sizes, strict=True):
        top = np.argsort(-counts[cell], kind="stable")[:4]
        common = [topic for topic in top if counts[cell, topic]]
        yield {
            "x": cell % side,
            "y": cell // side,
            "size": size,
            "colour": colours.get(common[0], DEFAULT_COLOUR) if common else DEFAULT_COLOUR,
            "share": counts[cell].max() / size,
            "labels": [f"{dataset.topics[topic]} {counts[cell, topic]}" for topic in common],
            "example": dataset.get_headline(example),
            "suspects": suspects[cell],
        }

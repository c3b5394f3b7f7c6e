"""Rendering of an evaluation, as terminal tables and as an HTML report."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import astuple

from newsprism.rendering.reports import render_report
from newsprism.trainer.evaluation import Evaluation

MAX_ERROR_ROWS = 10
MAX_MATRIX_TOPICS = 25  # A larger confusion matrix is not drawn.


class Table(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]


def build_tables(evaluation: Evaluation) -> list[Table]:
    errors = [
        (label, predicted, count)
        for label, row in evaluation.confusion.items()
        for predicted, count in row.items()
        if predicted != label
    ]
    errors.sort(key=lambda error: -error[2])
    left_out = evaluation.gate.left_out
    tables = [
        _build_table("Overall", "measure, value, 95% interval", _list_overall_rows(evaluation)),
        _build_table(
            "By topic",
            "topic, articles, precision, recall, F1, kept as known",
            map(astuple, evaluation.topics),
        ),
        _build_table(
            "By language",
            "language, articles, accuracy, macro-F1, kept as known",
            map(astuple, evaluation.languages),
        ),
        _build_table("Most frequent errors", "label, predicted, articles", errors[:MAX_ERROR_ROWS]),
        _build_table(
            f"Each topic left out of {evaluation.retrained_on} training examples",
            "topic left out, articles, AUROC, known kept, judged new, judged new at 95% kept",
            map(astuple, [*left_out.topics, left_out.mean] if left_out else []),
        ),
    ]
    return [table for table in tables if table.rows]


def render_html(evaluation: Evaluation) -> str:
    confusion, gate = evaluation.confusion, evaluation.gate
    predicted = (topic for row in confusion.values() for topic in row)
    columns = list(dict.fromkeys([*confusion, *predicted]))
    counts = [[row.get(topic, 0) for topic in columns] for row in confusion.values()]
    curves = {
        name.replace("_", " "): [(point.strictness, getattr(point, name)) for point in gate.curve]
        for name in ("known_kept", "new_caught")
        if getattr(gate, name) is not None
    }
    reliability = [(bin.confidence, bin.accuracy) for bin in evaluation.calibration]
    return render_report(
        Path(__file__).with_name("report.html"),
        evaluation=evaluation,
        tables=build_tables(evaluation),
        matrix=([*confusion], columns, counts) if 1 < len(columns) <= MAX_MATRIX_TOPICS else None,
        reliability={"best topic": reliability},
        curves=curves,
    )


def _list_overall_rows(evaluation: Evaluation) -> Iterator[Sequence[object]]:
    titles = {"accuracy": "accuracy", "macro_f1": "macro-F1", "micro_f1": "micro-F1"}
    for name, interval in evaluation.intervals.items():
        yield titles[name], getattr(evaluation, name), interval
    for name, runs in (evaluation.runs or {}).items():
        yield f"{titles[name]}, mean of {len(runs.scores)} runs", runs.mean, runs.interval
    values = {
        "calibration error": evaluation.calibration_error,
        f"gate: known kept, of {evaluation.gate.known:,}": evaluation.gate.known_kept,
        f"gate: new caught, of {evaluation.gate.new:,}": evaluation.gate.new_caught,
        "gate: AUROC": evaluation.gate.auroc,
    }
    yield from ((title, value, None) for title, value in values.items() if value is not None)


def _build_table(title: str, headers: str, rows: Iterable[Sequence[object]]) -> Table:
    return Table(title, headers.split(", "), [[*map(_format_cell, row)] for row in rows])


def _format_cell(value: object) -> str:
    if isinstance(value, tuple):
        return " to ".join(map(_format_cell, value))
    return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)

"""The corrected copy: the audited file with the suggestions applied.

The copy is made from the original bytes, because parsed articles are cleaned and truncated.
"""

import gzip
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from newsprism.auditor.editors import Edit, edit_csv, edit_json_lines, edit_workbook
from newsprism.auditor.findings import Findings
from newsprism.auditor.paths import check_output_path
from newsprism.core.events import Article
from newsprism.core.output_files import open_output
from newsprism.errors import BadRecord, NewsprismError
from newsprism.intake.fields import match_fields
from newsprism.intake.formats import JSON_LINES_SUFFIXES, TABLE_SUFFIXES, get_suffix, read_rows
from newsprism.intake.rows import Row, parse_rows
from newsprism.intake.streams import open_decompressed
from newsprism.settings.intake import ReadSettings

JSON_SUFFIXES = {".json", *JSON_LINES_SUFFIXES}
EDITORS = {".xlsx": edit_workbook} | dict.fromkeys(TABLE_SUFFIXES, edit_csv)

# Spreadsheet applications evaluate a cell with this prefix as a formula.
_FORMULA = re.compile(r"[=+\-@＝＋－＠](?!\d+$)")


def check_corrected_path(source: Path, path: Path) -> None:
    """Raise `NewsprismError` if `path` is unsafe, or its suffix is an unsupported format."""
    if not source.is_file():
        raise NewsprismError(f"--corrected requires a regular input file, and {source} is not one")
    check_output_path(path, [source])
    suffix = get_suffix(source.name)
    if get_suffix(path.name) not in JSON_SUFFIXES | ({suffix} & EDITORS.keys()):
        suffixes = f"{suffix} or .jsonl" if suffix in EDITORS else ".jsonl or .json"
        raise NewsprismError(f"--corrected {path} must have the suffix {suffixes}")


def write_corrected(
    findings: Findings, source: Path | str, path: Path | str, settings: ReadSettings | None = None
) -> None:
    """Write the corrected copy of `source` to `path`, in the source's format or as JSON."""
    source, path, settings = Path(source), Path(path), settings or ReadSettings()
    check_corrected_path(source, path)
    check_output_path(path, findings.inputs)
    with source.open("rb") as file:
        data = open_decompressed(file).read()
    rows = list(read_rows(io.BytesIO(data), source.name, settings))
    edits = list(_apply_suggestions(rows, findings, settings))
    is_json, target_suffix = get_suffix(source.name) in JSON_SUFFIXES, get_suffix(path.name)
    if target_suffix in EDITORS:
        content = EDITORS[target_suffix](data, edits, settings)
    elif is_json and all(re.fullmatch(r"line \d+", location) for location, _ in rows):
        content = edit_json_lines(data, edits, settings)
    else:
        content = _serialise_json(rows, is_array=target_suffix == ".json")
    with open_output(path) as output:
        output.write(gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content)


def _apply_suggestions(
    rows: list[Row], findings: Findings, settings: ReadSettings
) -> Iterator[Edit]:
    """Put the suggested labels into the parsed records, and yield an edit for each change."""
    dataset = findings.dataset
    suggested = {
        dataset.articles[issue.row].revision: dataset.apply_suggestion(issue.row, issue.suggested)
        for issue in findings.issues
    }
    for (location, record), article in zip(rows, parse_rows("", rows, settings), strict=True):
        if isinstance(article, Article) and article.revision in suggested:
            field = match_fields(tuple(article.meta), settings.field)["labels"][0]
            parent = record if field in record else record["meta"]
            parent[field] = _format_labels(parent[field], suggested[article.revision], settings)
            yield Edit(location, field, parent[field], record)


def _format_labels(old_value: Any, labels: list[str], settings: ReadSettings) -> Any:
    """Format `labels` in the type of `old_value`: a list, an integer or a delimited string.

    A string is a list literal if `old_value` was one, or if joined labels would be ambiguous.
    """
    numbers = [int(label) for label in labels if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", label)]
    all_numeric = len(numbers) == len(labels)
    if old_value is None or isinstance(old_value, list):
        return numbers if all_numeric and old_value and type(old_value[0]) is int else labels
    if type(old_value) is int and all_numeric and len(labels) == 1:
        return numbers[0]
    separator = next((char for char in settings.label_separators if char in str(old_value)), None)
    cell = (separator or settings.label_separators[:1] or "\n").join(labels)
    is_ambiguous = set("".join(labels)) & set(settings.label_separators) or _FORMULA.match(cell)
    return str(labels) if is_ambiguous or f"{old_value}{cell}".startswith("[") else cell


def _serialise_json(rows: list[Row], is_array: bool) -> bytes:
    for location, record in rows:
        if isinstance(record, BadRecord):
            raise NewsprismError(
                f"JSON output would lose {location} ({record}); use the input's suffix"
            )
    lines = [json.dumps(record, ensure_ascii=False, default=str) for _, record in rows]
    text = "[\n" + ",\n".join(lines) + "\n]" if is_array else "\n".join(lines)
    # UTF-8 cannot encode a lone surrogate, but its backslash escape is valid JSON.
    return f"{text}\n".encode(errors="backslashreplace")

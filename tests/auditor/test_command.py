import json

import pytest
from click.testing import CliRunner

from newsprism.app.cli import main
from tests.samples import run_subprocess


@pytest.fixture
def source(records, tmp_path):
    records[0] |= {"labels": ["economy"], "title": records[0]["title"] + " &lt;script&gt;"}
    (tmp_path / "data").mkdir()
    path = tmp_path / "data" / "train.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records) + "{broken\n")
    return path


def test_audit_prints_suggestions_and_writes_report_and_corrected_copy(source, tmp_path):
    original, report, copy = source.read_text(), tmp_path / "audit.html", tmp_path / "fixed.jsonl"
    result = run_subprocess("audit", source, "--report", report, "--corrected", copy)

    [line] = map(json.loads, result.stdout.splitlines())
    assert list(line)[:5] == ["id", "labels", "suggested", "score", "reason"]
    assert (line["id"], line["labels"], line["suggested"]) == ("a0", ["economy"], ["sport"])
    assert "line 51: not valid JSON" in result.stderr
    assert "Audited 50 articles" in result.stderr
    assert source.read_text() == original
    assert copy.read_text() == original.replace("economy", "sport", 1)
    page = report.read_text()
    assert '<a href="#s1">' in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data/train.jsonl --corrected data/../data/train.jsonl", "would modify the input"),
        ("data/train.jsonl --corrected soft.jsonl", "would modify the input"),
        ("data/train.jsonl --report hard.jsonl", "would modify the input"),
        ("data --report data/audit.html", "would modify the input"),
        ("data/train.jsonl --report a.jsonl --corrected a.jsonl", "the same file"),
        ("data/train.jsonl --corrected a.csv", "must have the suffix .jsonl"),
        ("data/train.jsonl --report nowhere/a.html", "existing writable directory"),
        ("data/train.jsonl hard.jsonl --corrected a.jsonl", "one FILE"),
        ("- --corrected a.jsonl", "a regular input file"),
        ("missing.jsonl --corrected a.jsonl", "missing.jsonl"),
    ],
)
def test_unsafe_output_path_is_rejected(source, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "soft.jsonl").symlink_to(source)
    (tmp_path / "hard.jsonl").hardlink_to(source)
    original = source.read_bytes(), sorted(tmp_path.rglob("*"))
    result = CliRunner().invoke(main, ["audit", *arguments.split()])
    assert result.exit_code
    assert message in result.output
    assert (source.read_bytes(), sorted(tmp_path.rglob("*"))) == original

"""Sample articles, and functions that run the command line."""

import json
import subprocess
import sys
from importlib.resources import files

from click.testing import CliRunner

from newsprism.app.cli import main
from newsprism.intake import parse_article

TEST_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NOW = 1_798_880_400.0  # 2027-01-02 09:00 UTC
SAMPLE = files("newsprism.app") / "sample.jsonl"
COMMAND = [sys.executable, "-m", "newsprism.app"]


def make_article(title="", *, received_at=NOW, **fields):
    return parse_article({"title": title, **fields}, received_at)


def run_subprocess(*arguments, **options):
    """Run the command line in a subprocess."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def invoke(*arguments, status=0, **options):
    """Run the command line in this process, and assert that its exit code is `status`."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.stderr
    return result


def parse_json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]

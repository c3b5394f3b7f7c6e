import csv
import json

import pytest

from newsprism.trainer.examples import read_topics
from newsprism.trainer.starter import get_topics_path
from tests.samples import invoke


def write_csv(path, *topics, column="category"):
    examples = read_topics(get_topics_path("europe"))
    rows = [
        (row.article.body, label) for row in examples for label in row.labels if label in topics
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("headline", column), *rows[::2]])
    return path


@pytest.fixture(autouse=True)
def keep_pytest_logging(monkeypatch):
    monkeypatch.setattr("newsprism.app.options.configure_logs", lambda level: None)


def test_train_evaluate_learn_and_roll_back(tmp_path):
    first = write_csv(tmp_path / "a.csv", "NATO", "Migration")
    second = write_csv(tmp_path / "b.csv", "Drugs")
    model = ("--model", tmp_path / "model")

    def evaluate_model():
        return json.loads(invoke("evaluate", first, second, "--json", *model).stdout)

    assert "Selected the linear classifier" in invoke("train", first, "--out", model[1]).stderr
    before = evaluate_model()
    assert before["accuracy"] == before["macro_f1"] == 1
    assert before["gate"]["new"] == len(second.read_text().splitlines()) - 1
    assert "with 3 topics" in invoke("learn", second, *model).stderr
    assert evaluate_model()["gate"]["new"] == 0
    assert "added Drugs" in invoke("models", *model).stdout.splitlines()[2]
    invoke("models", "rollback", *model)
    assert evaluate_model() == before

    result = invoke("evaluate", first, "--leave-out", "--report", tmp_path / "r.html", *model)
    assert "TOPIC LEFT OUT" in result.stdout and "Confusion" in (tmp_path / "r.html").read_text()


def test_invalid_records_are_reported_and_valid_ones_are_used(tmp_path):
    rows = ['{"title": "NATO summit opens", "labels": ["NATO"]}', "{", '{"title": "No labels"}']
    (tmp_path / "a.jsonl").write_text("\n".join(rows))
    result = invoke("train", tmp_path / "a.jsonl", "--out", tmp_path / "model", status=1)
    assert result.stderr.count("Rejected") == 2
    assert (tmp_path / "model" / "model.json").exists()


def test_mostly_invalid_file_creates_no_model(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"title": "NATO summit opens", "labels": ["NATO"]}\n{\n{\n')
    result = invoke("train", tmp_path / "a.jsonl", "--out", tmp_path / "model", status=1)
    assert "2 of the 3 records" in result.stderr
    assert not (tmp_path / "model").exists()


def test_usage_errors_are_reported_in_one_line(tmp_path):
    valid = write_csv(tmp_path / "a.csv", "NATO")
    unlabelled = write_csv(tmp_path / "b.csv", "NATO", column="kind_")
    for arguments, message in [
        (("train", unlabelled, "--out", tmp_path / "model"), "--field labels=NAME"),
        (("train", valid, "--out", tmp_path), "contains other files"),
        (("train", valid, "--out", tmp_path / "model", "--seed", -1), "seed must be at least 0"),
        (("evaluate", valid, "--model", tmp_path / "typo"), "no model in"),
        (("learn", valid), "pass --state"),
    ]:
        assert message in invoke(*arguments, status=1).stderr.splitlines()[-1]

import gzip
import json
from dataclasses import replace

import pytest

from newsprism.encoding import load_encoder
from newsprism.encoding.runtime import list_precisions
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from newsprism.trainer.heads import synthetic
from newsprism.trainer.heads.examples import read_entity_examples, read_tone_examples
from tests.encoding.tiny import build_tiny_encoder
from tests.samples import invoke

NAMES = {"ada": ("PER", "positive"), "bob": ("PER", "negative"), "oslo": ("LOC", "neutral")}


def format_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def test_trained_heads_tag_with_an_encoder_that_had_none(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("newsprism.app.options.configure_logs", lambda level: None)
    monkeypatch.setattr(synthetic, "EXAMPLES_PER_TEMPLATE", 0)
    _, settings = build_tiny_encoder(tmp_path, *list_precisions(Settings()))
    assert [load_encoder(settings).tag_mentions(["7 ada"]) for _ in range(2)] == [[()], [()]]
    assert caplog.text.count("newsprism train-heads") == 1

    pairs = [(str(number), name) for number in range(1000, 1800) for name in NAMES]
    (tmp_path / "entities").write_bytes(
        format_lines({"tokens": p, "gold_tags": ["O", f"B-{NAMES[p[1]][0]}"]} for p in pairs)
    )
    tone_rows = (
        {"text": " ".join(p), "start": 5, "end": 8, "gold_tone": NAMES[p[1]][1]} for p in pairs
    )
    (tmp_path / "tone").write_bytes(gzip.compress(format_lines(tone_rows)))
    result = invoke(
        *("train-heads", "--encoder", settings.encoder, "--cache", settings.cache),
        *("--entities", tmp_path / "entities", "--tone", tmp_path / "tone"),
        *("--out", tmp_path / "heads"),
    )
    assert "span F1 1.000" in result.stdout and "macro-F1 1.000" in result.stdout
    encoder = load_encoder(replace(settings, heads=tmp_path / "heads"))
    [[person], [location]] = encoder.tag_mentions(["1207 bob", "1207 oslo"])
    assert (person.spelling, person.type, person.tone.label) == ("bob", "person", "negative")
    assert (location.spelling, location.type) == ("oslo", "location")


def test_tokens_are_joined_as_running_text(tmp_path):
    rows = [
        {
            "tokens": ["New", "York", "'s", "Expo", "."],
            "gold_tags": ["B-LOC", "I-LOC", "O", "B-X", "O"],
        },
        {"tokens": ["王", "明", "李華", "來"], "gold_tags": ["B-PER", "I-PER", "B-PER", "O"]},
    ]
    (tmp_path / "rows").write_bytes(
        b"\xef\xbb\xbf" + format_lines(rows).replace(b"\n", b"\r\n\r\n")
    )
    assert [example[:2] for example in read_entity_examples(tmp_path / "rows")] == [
        ("New York's Expo.", ((0, 8, "location"),)),
        ("王明李華來", ((0, 2, "person"), (2, 4, "person"))),
    ]


@pytest.mark.parametrize(
    ("read_examples", "row", "message"),
    [
        (read_entity_examples, {"tokens": ["a"], "gold_tags": []}, "differ in length"),
        (read_entity_examples, {"tokens": ["a"], "gold_tags": ["PER"]}, "gold_tags"),
        (read_tone_examples, {"text": "a", "start": 0, "end": 2, "gold_tone": "neutral"}, "span"),
        (read_tone_examples, {"text": "a", "start": 0, "end": 1, "gold_tone": "bad"}, "gold_tone"),
    ],
)
def test_an_invalid_row_raises_with_its_line_number(tmp_path, read_examples, row, message):
    (tmp_path / "rows").write_bytes(format_lines([row]))
    with pytest.raises(NewsprismError, match=f"line 1: .*{message}"):
        read_examples(tmp_path / "rows")


def test_templates_expand_completely_and_mark_whole_names():
    entity_examples, tone_examples = synthetic.generate_examples()
    assert len(entity_examples) == len(tone_examples) > 1000
    for text, spans, _ in entity_examples:
        assert not set(text) & set("{}|")
        assert all(text[start:end] == text[start:end].strip() != "" for start, end, _ in spans)

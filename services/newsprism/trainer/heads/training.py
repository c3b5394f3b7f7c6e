"""The Python API of the command `train-heads`."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import torch

from newsprism.encoding.heads import ATTENTION_HEAD_COUNT, Head, HeadPaths
from newsprism.encoding.mentions import ENTITY_CHANNEL_COUNT, TONE_LABELS, decode_names
from newsprism.errors import NewsprismError
from newsprism.settings import EncoderSettings
from newsprism.trainer.heads.entities import compute_entity_loss, compute_span_f1
from newsprism.trainer.heads.examples import (
    HELD_OUT_INTERVAL,
    Example,
    Span,
    augment_entity_examples,
    read_entity_examples,
    read_tone_examples,
)
from newsprism.trainer.heads.network import HeadNetwork, Schedule, fit_network, predict_logits
from newsprism.trainer.heads.states import StateReader, Tracker, skip_progress
from newsprism.trainer.heads.synthetic import generate_examples
from newsprism.trainer.heads.tone import (
    ToneMetrics,
    calibrate_network,
    compute_tone_loss,
    compute_tone_metrics,
)

ENTITY_SCHEDULE = Schedule(epoch_count=4, learning_rate=1.5e-3)
TONE_SCHEDULE = Schedule(epoch_count=5, learning_rate=1e-3)
TONE_LAYER_COUNT = 2  # The tone head reads only the upper layers.
WIDTH_DIVISOR = (
    6  # A head's width is the encoder's over this, so its share of the time is constant.
)


class HeadsReport(NamedTuple):
    """The metrics on held-out rows, by language or data set."""

    span_f1: dict[str, float]
    tone: dict[str, ToneMetrics]


def train_heads(
    entities_path: Path,
    tone_path: Path,
    output_directory: Path,
    settings: EncoderSettings,
    track: Tracker = skip_progress,
) -> HeadsReport:
    """Train both heads for `settings.encoder`, and write them to `output_directory`."""
    entity_split = _split_examples(read_entity_examples(entities_path), entities_path)
    tone_split = _split_examples(read_tone_examples(tone_path), tone_path)
    output_directory.mkdir(parents=True, exist_ok=True)
    # The states take gigabytes, and the system's temporary directory may be in memory.
    with TemporaryDirectory(prefix=".states-", dir=output_directory) as states_directory:
        reader = StateReader(settings, Path(states_directory))
        entity_head, span_f1 = train_entity_head(reader, *entity_split, track)
        tone_head, tone_metrics = train_tone_head(reader, *tone_split, track)
    paths = HeadPaths.from_directory(output_directory)
    entity_head.write_file(paths.entities)
    tone_head.write_file(paths.tone)
    return HeadsReport(span_f1, tone_metrics)


def train_entity_head(
    reader: StateReader, training: Sequence[Example], held_out: Sequence[Example], track: Tracker
) -> tuple[Head, dict[str, float]]:
    """Return the entity head, and its span F1 on `held_out`."""
    examples = augment_entity_examples(training) + generate_examples()[0]
    encoded, validation = (reader.encode_examples(part, track) for part in (examples, held_out))
    torch.manual_seed(0)
    network = HeadNetwork(encoded, _choose_width(reader), ENTITY_CHANNEL_COUNT)
    fit_network(network, encoded, compute_entity_loss, ENTITY_SCHEDULE, track)
    predictions = [
        [Span(*name[:3]) for name in decode_names(item.example.text, item.offsets, logits)]
        for item, logits in zip(validation, predict_logits(network, validation), strict=True)
    ]
    head = Head(reader.encoder.profile.fingerprint, reader.layers, network.export_tensors())
    return head, compute_span_f1(held_out, predictions)


def train_tone_head(
    reader: StateReader, training: Sequence[Example], held_out: Sequence[Example], track: Tracker
) -> tuple[Head, dict[str, ToneMetrics]]:
    """Return the tone head, calibrated on `held_out`, and its metrics there."""
    encoded, validation = (
        [
            item._replace(states=item.states[:, -TONE_LAYER_COUNT * reader.hidden :])
            for item in reader.encode_examples(part, track)
            if item.span_tokens
        ]
        for part in ([*training, *generate_examples()[1]], held_out)
    )
    torch.manual_seed(0)
    network = HeadNetwork(encoded, _choose_width(reader), len(TONE_LABELS))
    fit_network(network, encoded, compute_tone_loss, TONE_SCHEDULE, track)
    calibrate_network(network, validation)
    layers = reader.layers[-TONE_LAYER_COUNT:]
    head = Head(reader.encoder.profile.fingerprint, layers, network.export_tensors())
    return head, compute_tone_metrics(validation, predict_logits(network, validation))


def _split_examples(examples: list[Example], path: Path) -> tuple[list[Example], list[Example]]:
    """Return the training examples and the held-out ones."""
    training = [example for example in examples if not example.is_held_out]
    held_out = [example for example in examples if example.is_held_out]
    if not all(any(example.spans for example in part) for part in (training, held_out)):
        raise NewsprismError(
            f"{path} has too few labelled texts to hold out one in {HELD_OUT_INTERVAL}"
        )
    return training, held_out


def _choose_width(reader: StateReader) -> int:
    return reader.hidden // WIDTH_DIVISOR // ATTENTION_HEAD_COUNT * ATTENTION_HEAD_COUNT

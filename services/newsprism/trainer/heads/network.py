"""The architecture of both heads, and its training loop. `encoding.heads_graph` mirrors it."""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from newsprism.core.arrays import Floats
from newsprism.encoding.batching import RunLimits, plan_runs
from newsprism.encoding.graph_builder import MASKED_SCORE
from newsprism.encoding.heads import ATTENTION_HEAD_COUNT, BLOCK_COUNT, MAX_DISTANCE
from newsprism.trainer.heads.states import EncodedExample, Tracker

BATCH_LIMITS = RunLimits(tokens=1024, slots=1024, step=4)
STATISTICS_SAMPLE_SIZE = 300  # examples
INPUT_DROPOUT, DROPOUT = 0.25, 0.1
WEIGHT_DECAY = 0.05

# The summed loss of a batch's logits, which have the shape (texts, tokens, channels).
Loss = Callable[[Tensor, Sequence[EncodedExample]], Tensor]


class Schedule(NamedTuple):
    epoch_count: int
    learning_rate: float


class Block(nn.Module):
    """A convolution of width 3, then self-attention with a bias for each relative position."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = nn.Linear(3 * width, width)
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        slopes = 2.0 ** -torch.arange(1, ATTENTION_HEAD_COUNT + 1)[:, None]  # as in ALiBi
        distances = torch.arange(-MAX_DISTANCE, MAX_DISTANCE + 1).abs()
        self.distance_bias = nn.Parameter(-slopes * distances)

    def forward(self, x: Tensor, is_token: Tensor) -> Tensor:
        padded = functional.pad(_normalize_tokens(x) * is_token[..., None], (0, 0, 1, 1))
        window = torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], dim=2)
        x = x + functional.gelu(self.convolution(window))
        normalized = _normalize_tokens(x)
        query, key, value = (
            layer(normalized).unflatten(2, (ATTENTION_HEAD_COUNT, -1)).transpose(1, 2).float()
            for layer in (self.query, self.key, self.value)
        )
        positions = torch.arange(x.shape[1])
        distances = (positions - positions[:, None] + MAX_DISTANCE).clamp(0, 2 * MAX_DISTANCE)
        bias = self.distance_bias[:, distances] + MASKED_SCORE * ~is_token[:, None, None]
        with torch.autocast("cpu", enabled=False):
            scores = (query * query.shape[3] ** -0.5) @ key.transpose(2, 3) + bias
            context: Tensor = scores.softmax(dim=3) @ value
        return x + context.transpose(1, 2).flatten(2)


class HeadNetwork(nn.Module):
    """Maps the hidden states of each token to `channel_count` logits."""

    def __init__(self, examples: Sequence[EncodedExample], width: int, channel_count: int) -> None:
        super().__init__()
        step = max(1, len(examples) // STATISTICS_SAMPLE_SIZE)
        sample = torch.from_numpy(np.concatenate([e.states for e in examples[::step]])).float()
        self.mean, self.scale = sample.mean(dim=0), 1 / (sample.std(dim=0) + 0.01)
        self.projection = nn.Linear(sample.shape[1], width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(BLOCK_COUNT))
        self.output = nn.Linear(width, channel_count)

    def forward(self, batch: Sequence[EncodedExample]) -> Tensor:
        lengths = torch.tensor([len(example.states) for example in batch])
        width = -(-int(lengths.max()) // BATCH_LIMITS.step) * BATCH_LIMITS.step
        is_token = torch.arange(width) < lengths[:, None]
        padded = np.zeros((len(batch), width, len(self.mean)), np.float16)
        for row, example in zip(padded, batch, strict=True):
            row[: len(example.states)] = example.states
        scale = self._drop_channels(self.scale.expand(len(batch), 1, -1), INPUT_DROPOUT)
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
        states = torch.from_numpy(padded).to(dtype).sub_(self.mean.to(dtype)).mul_(scale.to(dtype))
        x = self.projection(states).float()
        for block in self.blocks:
            x = block(x * self._drop_channels(torch.ones_like(x[:, :1]), DROPOUT), is_token)
        logits: Tensor = self.output(_normalize_tokens(x))
        return logits.float()

    def export_tensors(self) -> dict[str, Floats]:
        """Return the weights, with the standardisation of the input folded into the projection."""
        tensors = dict(self.state_dict())
        weight = tensors["projection.weight"] = tensors["projection.weight"] * self.scale
        tensors["projection.bias"] = tensors["projection.bias"] - weight @ self.mean
        return {name: tensor.numpy().copy() for name, tensor in tensors.items()}

    def _drop_channels(self, factors: Tensor, share: float) -> Tensor:
        """Apply dropout with one mask per text, which is much faster than one per token."""
        return functional.dropout(factors, share, self.training)


def fit_network(
    network: HeadNetwork,
    examples: Sequence[EncodedExample],
    compute_loss: Loss,
    schedule: Schedule,
    track: Tracker,
) -> None:
    """Train `network` on `examples` with AdamW and a one-cycle learning rate."""
    generator = random.Random(0)
    batches: list[list[EncodedExample]] = []
    for _ in range(schedule.epoch_count):
        epoch = _split_batches(generator.sample(examples, len(examples)))
        batches += generator.sample(epoch, len(epoch))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    network.train()
    for step in track(range(len(batches)), "Training"):
        progress = (step + 0.5) / len(batches)
        rate = schedule.learning_rate * min(progress / 0.05, (1 - progress) / 0.95)
        optimizer.param_groups[0]["lr"] = rate
        with torch.autocast("cpu", enabled=_has_native_bfloat16()):
            logits = network(batches[step])
        optimizer.zero_grad()
        torch.autograd.backward(compute_loss(logits, batches[step]))
        optimizer.step()
    network.eval()


def predict_logits(network: HeadNetwork, examples: Sequence[EncodedExample]) -> list[Floats]:
    """Return the logits of each example's tokens."""
    logits: dict[int, Floats] = {}
    with torch.no_grad():
        for indices, _ in plan_runs([len(example.states) for example in examples], BATCH_LIMITS):
            outputs = network([examples[index] for index in indices]).numpy()
            logits.update(zip(indices.tolist(), outputs, strict=True))
    return [logits[index][: len(example.states)] for index, example in enumerate(examples)]


def _split_batches(examples: Sequence[EncodedExample]) -> list[list[EncodedExample]]:
    runs = plan_runs([len(example.states) for example in examples], BATCH_LIMITS)
    return [[examples[index] for index in indices] for indices, _ in runs]


def _normalize_tokens(x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:])


def _has_native_bfloat16() -> bool:
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())

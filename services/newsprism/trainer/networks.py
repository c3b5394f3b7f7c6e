"""Training with torch: the feed-forward head, the binary gate and the BiLSTM."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn
from torch.nn import functional

from newsprism.core.arrays import Floats
from newsprism.models import bilstm
from newsprism.models.heads import FeedForward, to_probabilities
from newsprism.models.model import Model
from newsprism.trainer.metrics import Predictions
from newsprism.trainer.recipe import FeedForwardConfig
from newsprism.trainer.training_set import Role, TrainingSet

BATCH_SIZE = 128
MIN_STEPS, MAX_STEPS = 100, 2500
INPUT_SCALE = 8  # compensates for the small components of unit vectors

MAX_BILSTM_EXAMPLES = 10_000  # Computing their token embeddings takes up to 3 GB.
BILSTM_EPOCHS, MIN_BILSTM_STEPS = 6, 60
BILSTM_LEARNING_RATE = 2e-3
VALIDATION_FRACTION, MIN_VALIDATION_SIZE = 0.1, 10


def fit_feed_forward(
    config: FeedForwardConfig, vectors: Floats, targets: Floats, exclusive: bool, seed: int
) -> FeedForward:
    inputs = INPUT_SCALE * torch.tensor(vectors, dtype=torch.float32)
    sizes = [vectors.shape[1], *[config.units] * config.layers, targets.shape[1]]
    steps = int(np.clip(config.epochs * len(vectors) // BATCH_SIZE, MIN_STEPS, MAX_STEPS))
    activation = nn.ReLU() if config.activation == "relu" else nn.Tanh()
    dropout = nn.Dropout(config.dropout)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        layers = [nn.Linear(*size) for size in pairwise(sizes)]
        hidden = [nn.Sequential(layer, activation, dropout) for layer in layers[:-1]]
        network = nn.Sequential(*hidden, layers[-1])
        optimizer = torch.optim.Adam(network.parameters(), config.rate, betas=(0.9, 0.99))
        _train(lambda rows: network(inputs[rows]), targets, exclusive, optimizer, steps, BATCH_SIZE)
    weights = [layer.weight.detach().numpy().T for layer in layers]
    weights[0] = INPUT_SCALE * weights[0]
    biases = [layer.bias.detach().numpy() for layer in layers]
    return FeedForward(weights, biases, config.activation, exclusive)


def fit_binary_gate(data: TrainingSet, seed: int = 0) -> FeedForward:
    """Fit the network of `--gate binary`, which separates negative from labelled examples.

    If the user supplied no negatives, a background sample of similar size is used.
    """
    rows, background = data[data.roles != Role.BACKGROUND], data[data.roles == Role.BACKGROUND]
    if rows.targets.any(axis=1).all():
        rows += background[:: 1 + len(background) // len(rows)]
    is_negative = 1 - rows.targets.max(axis=1, keepdims=True)
    return fit_feed_forward(FeedForwardConfig(), rows.vectors, is_negative, False, seed)


def add_bilstm(model: Model, data: TrainingSet, device: str, seed: int) -> Model:
    """Return `model` with a BiLSTM classifier trained on `data`, and its validation metrics."""
    rng, exclusive = np.random.default_rng(seed), model.stacker.exclusive
    labelled_rows = np.flatnonzero(data.user_targets.any(axis=1))
    data = data[rng.permutation(labelled_rows)[:MAX_BILSTM_EXAMPLES]]
    sequences = bilstm.embed_tokens(model.summary.encoder, data.items, device)
    validation_size = int(VALIDATION_FRACTION * len(data))
    split = validation_size if validation_size >= MIN_VALIDATION_SIZE else 0
    steps = max(BILSTM_EPOCHS * (len(data) - split) // bilstm.BATCH_SIZE, MIN_BILSTM_STEPS)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = bilstm.BiLstm(sequences[0].shape[1], data.targets.shape[1])
        _train(
            lambda rows: network([sequences[split + row] for row in rows]),
            data.targets[split:],
            exclusive,
            torch.optim.AdamW(network.parameters(), BILSTM_LEARNING_RATE),
            steps,
            bilstm.BATCH_SIZE,
        )
    accuracy = macro_f1 = None
    if split:
        probabilities = to_probabilities(network.predict_logits(sequences[:split]), exclusive)
        predictions = Predictions.from_probabilities(probabilities, data.targets[:split], exclusive)
        metrics = predictions.compute_metrics()
        accuracy, macro_f1 = metrics["accuracy"], metrics["macro_f1"]
    summary = replace(model.summary, head="bilstm", accuracy=accuracy, macro_f1=macro_f1)
    weights = {name: values.numpy() for name, values in network.state_dict().items()}
    return replace(model, summary=summary, bilstm=weights)


def _train(
    compute_logits: Callable[[Tensor], Tensor],
    targets: Floats,
    exclusive: bool,
    optimizer: torch.optim.Optimizer,
    steps: int,
    batch_size: int,
) -> None:
    """Minimize the cross-entropy on random batches, with a linearly decaying learning rate."""
    expected = torch.tensor(targets / targets.sum(axis=1, keepdims=True) if exclusive else targets)
    loss = functional.cross_entropy if exclusive else functional.binary_cross_entropy_with_logits
    scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for _ in range(steps):
        rows = torch.randperm(len(expected))[:batch_size]
        optimizer.zero_grad()
        torch.autograd.backward(loss(compute_logits(rows), expected[rows]))
        optimizer.step()
        scheduler.step()

"""A BiLSTM with self-attention over token embeddings. Only models with this head import torch."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

from newsprism.core.arrays import Floats
from newsprism.core.events import Embedded
from newsprism.encoding.reference import load_reference

HIDDEN_SIZE = 64  # per direction
DENSE_SIZE = 512
BATCH_SIZE = 16

_load_cached_reference = lru_cache(maxsize=1)(load_reference)


class BiLstm(nn.Module):
    def __init__(self, dimensions: int, topic_count: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.3)
        # Model files store these attribute names as the keys of the state dict.
        self.lstm = nn.LSTM(dimensions, HIDDEN_SIZE, batch_first=True, bidirectional=True)
        self.attention = nn.MultiheadAttention(2 * HIDDEN_SIZE, num_heads=1, batch_first=True)
        dense, output = nn.Linear(2 * HIDDEN_SIZE, DENSE_SIZE), nn.Linear(DENSE_SIZE, topic_count)
        self.decide = nn.Sequential(dense, nn.ReLU(), self.dropout, output)

    def forward(self, sequences: Sequence[Tensor]) -> Tensor:
        """Return the topic logits for `sequences`, each a matrix of token embeddings."""
        inputs = [self.dropout(sequence.float()) for sequence in sequences]
        packed, _ = self.lstm(nn.utils.rnn.pack_sequence(inputs, enforce_sorted=False))
        states, lengths = nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)
        padding = torch.arange(states.shape[1]) >= lengths[:, None]
        attended, _ = self.attention(states, states, states, padding, need_weights=False)
        logits: Tensor = self.decide((attended * ~padding[..., None]).sum(1) / lengths[:, None])
        return logits

    @torch.no_grad()
    def predict_logits(self, sequences: Sequence[Tensor]) -> Floats:
        self.eval()
        starts = range(0, len(sequences), BATCH_SIZE)
        batches = [self(sequences[start : start + BATCH_SIZE]) for start in starts]
        return torch.cat(batches).numpy().astype(float)


def embed_tokens(encoder_name: str, items: Sequence[Embedded], device: str) -> list[Tensor]:
    """Return each passage's token embeddings, encoded singly so that batching has no effect."""
    passages = [item.embedding.passage for item in items]
    sequences = _load_cached_reference(encoder_name, device).encode(
        passages, output_value="token_embeddings", batch_size=1, show_progress_bar=False
    )
    return [sequence.cpu().half() for sequence in sequences]


def predict_bilstm_logits(
    weights: dict[str, Floats], encoder_name: str, items: Sequence[Embedded], device: str
) -> Floats:
    network = BiLstm(weights["lstm.weight_ih_l0"].shape[1], len(weights["decide.3.bias"]))
    network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    logits = [network.predict_logits(embed_tokens(encoder_name, [item], device)) for item in items]
    return np.concatenate(logits)

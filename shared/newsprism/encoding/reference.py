"""The torch backend: the reference for the ONNX graphs, and the fallback for non-BERT models."""

import threading
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from newsprism.core.arrays import Floats
from newsprism.core.failures import summarize_error
from newsprism.encoding.base import Encoder, Mentions, Profile, build_encoder_fault
from newsprism.encoding.catalog import REVISIONS
from newsprism.encoding.weights import Block, Linear, Norm, Range, Weights
from newsprism.errors import NewsprismError

# The position embedding index of a text's first token, by architecture.
FIRST_POSITION = {"bert": 0, "roberta": 2, "xlm-roberta": 2}


def load_reference(name: str, device: str = "cpu") -> SentenceTransformer:
    if device == "cuda" and not torch.cuda.is_available():
        raise NewsprismError("--device cuda requires a CUDA GPU, and torch detects none")
    try:
        model = SentenceTransformer(name, revision=REVISIONS.get(name), device=device)
    except (OSError, ValueError) as error:
        raise NewsprismError(f"cannot load the encoder {name}: {summarize_error(error)}") from error
    return model.float().eval()


def encode_texts(model: SentenceTransformer, texts: Sequence[str]) -> Floats:
    vectors = model.encode(
        list(texts), batch_size=8, normalize_embeddings=True, show_progress_bar=False
    )
    return np.asarray(vectors, np.float32)


def compute_fingerprint(model: SentenceTransformer) -> str:
    """Return a digest of the pooling and of samples from every weight."""
    pooling = [getattr(module, "pooling_mode", None) for module in model]
    digest = blake2b(repr(pooling).encode(), digest_size=8)
    for name, parameter in model.named_parameters():
        if "pooler" not in name:  # The pooler is unused, and random if the checkpoint lacks it.
            values = _to_numpy(parameter).ravel()
            digest.update(values[:: max(1, len(values) // 1021)].tobytes())
    return digest.hexdigest()


class ReferenceEncoder(Encoder):
    def __init__(self, profile: Profile, device: str) -> None:
        self.profile = profile
        self.provider = f"torch {device}"
        self._model = load_reference(profile.name, device)
        self._lock = threading.Lock()  # The tokeniser is reconfigured on every call.

    def encode_and_tag(self, texts: Sequence[str]) -> tuple[Floats, list[Mentions]]:
        try:
            with self._lock:
                vectors = encode_texts(self._model, texts)
        except RuntimeError as error:  # torch's exception type for device errors
            raise build_encoder_fault(self.provider, error) from error
        return vectors.reshape(len(texts), self.profile.dimensions), [()] * len(texts)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        with self._lock:
            counts = [len(self._model.preprocess([text])["input_ids"].flatten()) for text in texts]
        return [min(count, self.profile.max_tokens) for count in counts]


def extract_weights(model: SentenceTransformer, samples: Sequence[str]) -> Weights | None:
    """Return the weights, with input ranges measured on `samples`, or None for a non-BERT model."""
    if not _has_bert_architecture(model):
        return None
    modules: list[Any] = list(model)
    bert, config = modules[0].auto_model, modules[0].auto_model.config
    ranges = _measure_input_ranges(model, samples)

    def convert_linear(layer: torch.nn.Linear) -> Linear:
        return Linear(_to_numpy(layer.weight).T, _to_numpy(layer.bias), ranges[layer])

    def convert_norm(layer: torch.nn.LayerNorm) -> Norm:
        return Norm(_to_numpy(layer.weight), _to_numpy(layer.bias))

    embeddings = bert.embeddings
    first_position = FIRST_POSITION[config.model_type]
    positions = _to_numpy(embeddings.position_embeddings.weight)[first_position:]
    blocks = [
        Block(
            query=convert_linear(layer.attention.self.query),
            key=convert_linear(layer.attention.self.key),
            value=convert_linear(layer.attention.self.value),
            attention_output=convert_linear(layer.attention.output.dense),
            attention_norm=convert_norm(layer.attention.output.LayerNorm),
            up_projection=convert_linear(layer.intermediate.dense),
            down_projection=convert_linear(layer.output.dense),
            output_norm=convert_norm(layer.output.LayerNorm),
        )
        for layer in bert.encoder.layer
    ]
    return Weights(
        words=_to_numpy(embeddings.word_embeddings.weight),
        positions=positions + _to_numpy(embeddings.token_type_embeddings.weight)[0],
        input_norm=convert_norm(embeddings.LayerNorm),
        blocks=blocks,
        heads=config.num_attention_heads,
        epsilon=config.layer_norm_eps,
        pooling=modules[1].pooling_mode,
        dense=convert_linear(modules[2].linear) if "Dense" in _list_module_types(model) else None,
    )


def _has_bert_architecture(model: Any) -> bool:
    module_types = _list_module_types(model)
    if module_types[-1] == "Normalize":
        module_types.pop()
    if module_types not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Dense"]):
        return False
    config = model[0].auto_model.config
    return bool(
        config.model_type in FIRST_POSITION
        and config.hidden_act == "gelu"
        and model[1].pooling_mode in ("cls", "mean")
        and hasattr(model.tokenizer, "backend_tokenizer")
        and not (model.default_prompt_name or model.truncate_dim or model[0].do_lower_case)
        and ("Dense" not in module_types or model[2].linear.bias is not None)
    )


def _measure_input_ranges(model: SentenceTransformer, samples: Sequence[str]) -> dict[Any, Range]:
    ranges: dict[Any, Range] = {}

    def record_range(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        rows = _to_numpy(inputs[0]).reshape(-1, inputs[0].shape[-1])
        if layer in ranges:
            rows = np.vstack([rows, ranges[layer].low, ranges[layer].high])
        ranges[layer] = Range(rows.min(axis=0), rows.max(axis=0))

    layers = [module for module in model.modules() if isinstance(module, torch.nn.Linear)]
    hooks = [layer.register_forward_pre_hook(record_range) for layer in layers]
    encode_texts(model, samples)
    for hook in hooks:
        hook.remove()
    return ranges


def _list_module_types(model: SentenceTransformer) -> list[str]:
    return [type(module).__name__ for module in model]


def _to_numpy(tensor: torch.Tensor) -> Floats:
    return tensor.detach().numpy()

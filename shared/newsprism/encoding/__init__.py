"""Text embedding with a sentence-transformers model, on ONNX Runtime for BERT architectures."""

from newsprism.encoding.loading import load_encoder, load_profile

__all__ = ["load_encoder", "load_profile"]

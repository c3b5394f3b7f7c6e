"""Small randomly initialised sentence-transformers models, for testing each architecture."""

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import AutoConfig, AutoModel, BertTokenizer

from newsprism.encoding.build import build_encoder, load_sample_texts
from newsprism.encoding.cache import Build
from newsprism.settings import Settings


def create_tiny_model(directory, architecture="bert", pooling="cls", dense=True, seed=0):
    letters = sorted(set("".join(load_sample_texts()).lower()))
    tokens = [
        "[UNK]",
        "[PAD]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *letters,
        *(f"##{char}" for char in letters),
    ]
    torch.manual_seed(seed)
    config = AutoConfig.for_model(
        architecture,
        vocab_size=len(tokens),
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=128,
        initializer_range=0.1,
        pad_token_id=1,
    )
    AutoModel.from_config(config).save_pretrained(directory / "raw")
    BertTokenizer({token: index for index, token in enumerate(tokens)}).save_pretrained(
        directory / "raw"
    )
    layers = [
        modules.Transformer(str(directory / "raw"), max_seq_length=48),
        modules.Pooling(64, pooling),
    ]
    model = SentenceTransformer(modules=layers + [modules.Dense(64, 32)] * dense, device="cpu")
    model.save(str(directory / "model"), create_model_card=False)
    return model.eval()


def build_tiny_encoder(directory, *precisions, **model_options):
    """Build a tiny encoder in this process, which is faster, and return its model and settings."""
    model = create_tiny_model(directory, **model_options)
    settings = Settings(encoder=str(directory / "model"), cache=directory / "cache")
    Build.from_settings(settings).directory.parent.mkdir(parents=True)
    for precision in precisions:
        list(build_encoder(Build.from_settings(settings), precision))
    return model, settings

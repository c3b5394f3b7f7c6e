"""The built-in encoders and their pinned revisions."""

from pathlib import Path

from newsprism.errors import NewsprismError

LABSE = "sentence-transformers/LaBSE"
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Revisions are pinned, so a change on the hub cannot make stored vectors differ from new ones.
REVISIONS = {
    LABSE: "836121a0533e5664b21c7aacc5d22951f2b8b25b",
    MINILM: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


def resolve_encoder_name(encoder: str | None) -> str:
    """Return the hub name or absolute directory for a value of `--encoder`."""
    if encoder is None:
        return LABSE
    if encoder == "fast":
        return MINILM
    if Path(encoder).is_dir():
        return str(Path(encoder).resolve())
    if encoder.startswith((".", "/", "~")):
        raise NewsprismError(f"--encoder directory {encoder} does not exist")
    return encoder if "/" in encoder else f"sentence-transformers/{encoder}"

"""The source languages of a local model, from its model card."""

import re
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.repocard import metadata_load

from newsprism.translator.backend import normalize_language

# An OPUS-MT card's metadata mixes source and target languages, and omits some. This line is exact.
_OPUS_SOURCE_LANGUAGES = re.compile(r"^\W*source language(?:s|\(s\))?\W*:(.+)", re.I | re.M)


def read_model_languages(model: str) -> set[str]:
    """Return the languages in the card of `model`, or an empty set if it is unavailable."""
    try:
        is_directory = Path(model).is_dir()
        path = Path(model, "README.md") if is_directory else hf_hub_download(model, "README.md")
        card = Path(path).read_text("utf-8")
        line = _OPUS_SOURCE_LANGUAGES.search(card)
        codes = line[1] if line else (metadata_load(path) or {}).get("language", [])
    except Exception:  # The hub's client and the YAML parser each have errors of their own.
        return set()
    # YAML reads the code of Norwegian as false.
    return parse_languages(str(codes).replace("False", "no"))


def parse_languages(codes: str) -> set[str]:
    return set(filter(None, map(normalize_language, re.findall(r"[\w-]+", codes))))

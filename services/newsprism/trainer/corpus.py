"""The paths and cache key of the bundled model-written texts, importable without scikit-learn."""

from pathlib import Path

from newsprism.core.events import compute_digest

STARTERS_DIRECTORY = Path(__file__).with_name("starters")
GENERAL_PATH = STARTERS_DIRECTORY / "general.toml"
BACKGROUND_PATH = STARTERS_DIRECTORY / "background.toml"

TRAINING_VERSION = 9  # Increment this when training changes, to invalidate cached models.


def compute_corpus_digest() -> str:
    """Return the cache key for everything that is trained on the background corpus."""
    return compute_digest(GENERAL_PATH.read_bytes(), BACKGROUND_PATH.read_bytes(), TRAINING_VERSION)

"""Opening models. A starter is a topics file, which is trained on first use and cached."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from filelock import FileLock
from msgspec.structs import replace

from newsprism.core.events import compute_digest
from newsprism.encoding import load_profile
from newsprism.encoding.base import Encoder
from newsprism.errors import NewsprismError
from newsprism.models import ModelRepository, SectionClassifier
from newsprism.models.prepared import Coordinator
from newsprism.models.serialization import load_struct, save_struct
from newsprism.models.summary import INDEX_FILE, is_starter
from newsprism.settings import Settings
from newsprism.settings.model import STARTERS
from newsprism.trainer.corpus import STARTERS_DIRECTORY, compute_corpus_digest

log = logging.getLogger(__name__)


def open_models(settings: Settings, get_encoder: Callable[[], Encoder]) -> ModelRepository:
    """Open `settings.model`. Updates to a starter are written to a copy in the state directory."""
    if models := _open_stored_models(settings):
        return models
    starter = _ensure_trained_starter(settings, get_encoder)
    return ModelRepository(_get_copy_directory(settings), starter, partial(_check_commit, settings))


def get_known_topics(settings: Settings) -> dict[str, str]:
    """Return each known topic's display name by id, without loading an encoder or training."""
    if models := _open_stored_models(settings):
        return models.get_index().current_summary.known_topics
    from newsprism.trainer.examples import read_topic_names

    return dict(sorted(read_topic_names([get_topics_path(str(settings.model))]).items()))


def load_section_classifier(
    settings: Settings, get_encoder: Callable[[], Encoder]
) -> SectionClassifier:
    """Return the section classifier for the encoder of `settings`, training it on first use."""
    key = compute_digest(compute_corpus_digest(), load_profile(settings).fingerprint)
    path = settings.cache / "starters" / f"sections-{key[:16]}"
    if not path.exists():
        from newsprism.trainer.background import fit_section_classifier

        save_struct(fit_section_classifier(get_encoder(), settings.cache), path)
    return load_struct(path, SectionClassifier)


def get_topics_path(name: str) -> Path:
    return STARTERS_DIRECTORY / f"{name}.toml" if name in STARTERS else Path(name)


def _open_stored_models(settings: Settings) -> ModelRepository | None:
    """Open a model directory or a starter's modified copy. Return None if it is unmodified."""
    name = str(settings.model)
    if not is_starter(name):
        models = ModelRepository(name, check_commit=partial(_check_commit, settings))
        models.get_index()  # Report a missing directory now, not at the first article.
        return models
    if not get_topics_path(name).is_file():
        raise NewsprismError(f"{name}: no such file")
    directory = _get_copy_directory(settings)
    models = ModelRepository(directory, check_commit=partial(_check_commit, settings))
    models.recover()  # The first committed decision creates the copy's index.
    if not (directory and (directory / INDEX_FILE).exists()):
        return None
    if (origin := models.list_versions()[0].starter) != _get_starter_id(name):
        raise NewsprismError(
            f"{directory} is a modified copy of the starter {origin}, not {_get_starter_id(name)}; "
            f"use --model {directory}, or move that directory"
        )
    return models


def _check_commit(settings: Settings, coordinator: Coordinator) -> bool | None:
    """Import the database layer only when there is a prepared change to resolve."""
    from newsprism.storage.curation.commit_record import check_commit

    return check_commit(settings, coordinator)


def _get_copy_directory(settings: Settings) -> Path | None:
    return settings.state / "model" if settings.state else None


def _get_starter_id(name: str) -> str:
    """Return the stored id. For a user's file it has a content hash, to detect a stale copy."""
    if name in STARTERS:
        return name
    return f"{Path(name).name} (edition {compute_digest(Path(name).read_bytes())[:6]})"


def _ensure_trained_starter(settings: Settings, get_encoder: Callable[[], Encoder]) -> Path:
    """Return the starter's directory in the cache, training it on a cache miss."""
    name, passage_options = str(settings.model), (settings.token_budget, settings.key_sentences)
    content, fingerprint = get_topics_path(name).read_bytes(), load_profile(settings).fingerprint
    key = compute_digest(content, compute_corpus_digest(), fingerprint, passage_options)
    directory = settings.cache / "starters" / f"{Path(name).name}-{key[:16]}"
    if not (directory / INDEX_FILE).exists():
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / ".training"):
            if not (directory / INDEX_FILE).exists():
                _train_starter(name, settings, get_encoder(), directory)
    return directory


def _train_starter(name: str, settings: Settings, encoder: Encoder, directory: Path) -> None:
    from newsprism.trainer.examples import embed_examples, read_topics
    from newsprism.trainer.recipe import Recipe
    from newsprism.trainer.training import add_topic_metadata, fit_model

    log.info("Training the starter model, once", extra={"starter": name})
    path = get_topics_path(name)
    examples = embed_examples(read_topics(path), encoder, settings)
    model = fit_model(examples, encoder, settings, Recipe(head="linear"))
    model = replace(model, summary=replace(model.summary, starter=_get_starter_id(name)))
    ModelRepository(directory).add(add_topic_metadata(model, [path]))

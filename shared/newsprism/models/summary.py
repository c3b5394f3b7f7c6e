"""The index of a model directory: version metadata that is readable without loading a model."""

import dataclasses
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from newsprism.core.events import TopicLabel
from newsprism.core.files import atomic_write
from newsprism.errors import NewsprismError
from newsprism.settings import PassageSettings, Settings
from newsprism.settings.model import STARTERS

FORMAT = 2
READABLE_FORMATS = (1, 2)
INDEX_FILE = "model.json"


class Summary(Struct, frozen=True, kw_only=True):
    """The metadata of one model version."""

    version: str  # "<sequence number>-<digest of the inputs>"
    parent: str | None
    created_at: datetime
    change: str
    topics: dict[str, int]  # the example count of each trained topic
    accuracy: float | None  # on held-out examples; None if there are too few
    macro_f1: float | None
    head: str
    tuning: dict[str, bool | int | float | str]  # the selected hyperparameters
    gate: str
    encoder: str
    fingerprint: str
    token_budget: int
    key_sentences: Literal["density", "yake", "lead"]
    starter: str | None = None  # the starter that the model derives from
    names: dict[str, str] = {}  # display names from the topics file, by id
    base: str | None = None  # the version that undo replays the history from
    # The next three fields are derived from `Model.history`.
    beats: list[str] = []
    renamed: dict[str, str] = {}
    retired: list[str] = []

    @property
    def known_topics(self) -> dict[str, str]:
        """The display name of each topic that is not retired, by id."""
        ids = [*self.topics, *self.beats]
        return {id: self.get_topic_name(id) for id in ids if id not in self.retired}

    def get_topic_name(self, topic_id: str) -> str:
        return self.renamed.get(topic_id) or self.names.get(topic_id, topic_id)

    def create_label(self, topic_id: str, score: float) -> TopicLabel:
        return TopicLabel(topic_id, self.get_topic_name(topic_id), score)

    def find_topic(self, id_or_name: str) -> str | None:
        """Return the id of the topic, retired or not, that matches after label normalization."""
        from newsprism.intake.labels import normalize_label

        ids = [*self.topics, *self.beats]
        ids_by_key = {normalize_label(self.get_topic_name(id)): id for id in ids}
        ids_by_key |= {normalize_label(id): id for id in ids}
        return id_or_name if id_or_name in ids else ids_by_key.get(normalize_label(id_or_name))


class Index(Struct, frozen=True, kw_only=True):
    """The content of `model.json`. A version exists once it is listed here."""

    format: int = FORMAT
    current: str
    versions: list[Summary]
    deleted: list[str] = []  # the ids of pruned versions

    @property
    def current_summary(self) -> Summary:
        return next(summary for summary in self.versions if summary.version == self.current)

    def find_version(self, id_or_number: str) -> Summary | None:
        for summary in self.versions:
            if id_or_number in (summary.version, summary.version.partition("-")[0]):
                return summary
        return None

    def prune_versions(self, limit: int) -> "Index":
        """Return a copy that retains the latest `limit` versions and their base versions."""
        ids = {id for summary in self.versions[-limit:] for id in (summary.version, summary.base)}
        retained = [summary for summary in self.versions if summary.version in ids]
        pruned = [summary.version for summary in self.versions if summary.version not in ids]
        return replace(self, versions=retained, deleted=self.deleted + pruned)


def read_index(directory: Path) -> Index:
    path = directory / INDEX_FILE
    try:
        content = msgspec.json.decode(path.read_bytes(), type=dict)
        if content.get("format") not in READABLE_FORMATS:
            raise NewsprismError(
                f"the model in {directory} has format {content.get('format')}, but the latest "
                f"supported format is {FORMAT}; upgrade newsprism, or retrain the model"
            )
        index = msgspec.convert(content, Index)
    except (FileNotFoundError, NotADirectoryError):
        raise NewsprismError(
            f"there is no model in {directory}; create one with `newsprism train`, "
            f"or set --model to a starter: {', '.join(STARTERS)}"
        ) from None
    except msgspec.DecodeError as error:
        raise NewsprismError(f"{path} is corrupt: {error}") from error
    if index.current not in [summary.version for summary in index.versions]:
        raise NewsprismError(f"{path} is corrupt: `versions` lacks {index.current}")
    return index


def write_index(index: Index, directory: Path) -> None:
    with atomic_write(directory / INDEX_FILE) as file:
        file.write(msgspec.json.format(msgspec.json.encode(replace(index, format=FORMAT))) + b"\n")


def is_starter(model: str) -> bool:
    """Return whether the `model` setting names a topics file, which is trained on first use."""
    return model in STARTERS or (model.lower().endswith(".toml") and not Path(model).is_dir())


def apply_model_defaults(settings: Settings) -> Settings:
    """Return `settings`, with default encoder and passage settings replaced by the model's."""
    if is_starter(str(settings.model)):
        return settings
    summary = read_index(Path(settings.model)).current_summary
    overrides = {
        name: getattr(summary, name)
        for name, default in vars(PassageSettings()).items()
        if getattr(settings, name) == default
    }
    return dataclasses.replace(settings, encoder=settings.encoder or summary.encoder, **overrides)

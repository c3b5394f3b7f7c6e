"""Settings for storing articles, topics and stories."""

from dataclasses import dataclass
from pathlib import Path

from newsprism.core.access import DEFAULT_PROJECT
from newsprism.settings.base import SettingsGroup, setting


@dataclass(frozen=True, kw_only=True)
class StateSettings(SettingsGroup):
    state: Path | None = setting(None, "Directory that stores articles, topics and stories.")
    database_url: str | None = setting(
        None, "Store the records in this PostgreSQL database instead.", secret=True
    )
    qdrant_url: str | None = setting(None, "Store the vectors on this Qdrant server.", secret=True)
    qdrant_api_key: str | None = setting(None, "API key of the Qdrant server.", secret=True)
    collection_prefix: str = setting("newsprism", "Prefix of the Qdrant collection names.")

    @property
    def has_storage(self) -> bool:
        """Whether a state directory, a database or a Qdrant server is configured."""
        return bool(self.state or self.database_url or self.qdrant_url)


@dataclass(frozen=True, kw_only=True)
class StorageSettings(StateSettings):
    project: str = setting(DEFAULT_PROJECT, "The project whose watches and briefings apply.")


@dataclass(frozen=True, kw_only=True)
class StoreSettings(StorageSettings):
    """Settings of the stages that write the state."""

    live_topics: int = setting(
        3000, "Discovered topics kept in memory; the index finds the rest.", minimum=10
    )
    retention_days: float | None = setting(
        None, "Delete articles this long after receiving them; by default never.", minimum=0.01
    )


@dataclass(frozen=True, kw_only=True)
class CurationSettings(SettingsGroup):
    force: bool = setting(False, "Promote a topic even if that clearly harms the known ones.")

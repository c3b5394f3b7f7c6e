"""Settings that select the trained model and the gate's threshold."""

from dataclasses import dataclass
from pathlib import Path

from newsprism.settings.base import SettingsGroup, setting

STARTERS = ("europe", "general")


@dataclass(frozen=True, kw_only=True)
class GateSettings(SettingsGroup):
    strictness: float = setting(
        0.5,
        "How readily an article is called new, from 0 (never) to 1 (always).",
        minimum=0,
        maximum=1,
    )


@dataclass(frozen=True, kw_only=True)
class ModelSettings(GateSettings):
    model: str = setting(
        "europe", "A model directory, a TOML file of topics, or a starter model: europe or general."
    )


@dataclass(frozen=True, kw_only=True)
class StateSettings(SettingsGroup):
    """The only storage setting that the model commands need."""

    state: Path | None = setting(None, "State directory, which stores updates to a starter.")

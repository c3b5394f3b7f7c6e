"""Settings that every command takes, and those that both runners share."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from newsprism.settings.base import SettingsGroup, setting

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "newsprism"
FAILURE_WINDOW = 1000  # records


@dataclass(frozen=True, kw_only=True)
class CommonSettings(SettingsGroup):
    cache: Path = setting(USER_CACHE, "Directory for built encoders and starter models.")
    log_level: Literal["debug", "info", "warning", "error"] = setting("info", "Minimum log level.")


@dataclass(frozen=True, kw_only=True)
class FailureSettings(SettingsGroup):
    max_failures: int = setting(
        20,
        f"Stop when a stage fails on more than this many of {FAILURE_WINDOW:,} records.",
        minimum=0,
    )

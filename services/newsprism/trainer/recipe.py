"""The options of `train`, and the heads' hyperparameters. Version ids hash their field names."""

from dataclasses import dataclass
from typing import Literal

from newsprism.settings.base import SettingsGroup, setting


@dataclass(frozen=True, kw_only=True)
class Recipe(SettingsGroup):
    head: Literal["auto", "linear", "neighbours", "network", "bilstm"] = setting(
        "auto", "The classifier; auto selects one by cross-validation."
    )
    gate: Literal["combined", "binary"] = setting(
        "combined", "The gate: combined evidence, or a binary network."
    )
    search_seconds: float = setting(
        0.0, "Time budget of the hyperparameter search; 0 disables it.", minimum=0, maximum=86_400
    )
    seed: int = setting(0, "Seed of the networks and the search.", minimum=0, maximum=2**32 - 1)


@dataclass(frozen=True)
class NeighboursConfig:
    count: int = 20
    sharpness: float = 15.0


@dataclass(frozen=True)
class FeedForwardConfig:
    units: int = 256
    layers: int = 1
    activation: Literal["relu", "tanh"] = "relu"
    dropout: float = 0.5
    rate: float = 2e-3  # the learning rate
    epochs: int = 15

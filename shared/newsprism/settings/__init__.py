"""Typed settings. Each component takes the group that it needs; `Settings` combines all groups."""

from dataclasses import dataclass

from newsprism.settings.common import CommonSettings
from newsprism.settings.console import ConsoleSettings
from newsprism.settings.intake import IntakeSettings
from newsprism.settings.kafka import KafkaSettings
from newsprism.settings.model import ModelSettings
from newsprism.settings.stages import (
    EncoderSettings,
    NamingSettings,
    PassageSettings,
    StorySettings,
    TranslatorSettings,
)
from newsprism.settings.store import CurationSettings, StorageSettings, StoreSettings


@dataclass(frozen=True, kw_only=True)
class Settings(
    ConsoleSettings,
    CurationSettings,
    EncoderSettings,
    IntakeSettings,
    KafkaSettings,
    ModelSettings,
    PassageSettings,
    StoreSettings,
    StorySettings,
    TranslatorSettings,
    NamingSettings,
):
    """Every setting, under the name of its command-line option."""

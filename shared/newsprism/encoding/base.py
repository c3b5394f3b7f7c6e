"""The encoder protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from newsprism.core.arrays import Floats
from newsprism.core.events import Mention
from newsprism.core.failures import SystemFault, summarize_error

Mentions = tuple[Mention, ...]  # the names in one text, in text order


@dataclass(frozen=True)
class Profile:
    """The encoder metadata that is available without loading the model."""

    name: str  # a value of `--encoder`
    fingerprint: str  # a digest of the weights, independent of device and download source
    max_tokens: int
    centre: Floats  # the mean vector of the sample texts
    chance: float  # the standard deviation of centred cosines between unrelated texts

    @property
    def dimensions(self) -> int:
        return len(self.centre)


class Encoder(Protocol):
    """A text encoder. Implementations are thread-safe."""

    profile: Profile
    provider: str  # the backend and precision, such as "CPUExecutionProvider int8"

    def encode_and_tag(self, texts: Sequence[str]) -> tuple[Floats, list[Mentions]]:
        """Return each text's float32 unit vector and its names, independent of the batch.

        An encoder without heads finds no names.
        """

    def encode(self, texts: Sequence[str]) -> Floats:
        return self.encode_and_tag(texts)[0]

    def tag_mentions(self, texts: Sequence[str]) -> list[Mentions]:
        return self.encode_and_tag(texts)[1]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """Count each text's tokens, special ones included, up to `profile.max_tokens`."""


def build_encoder_fault(provider: str, error: Exception) -> SystemFault:
    return SystemFault(f"the encoder failed on {provider}: {summarize_error(error)}")

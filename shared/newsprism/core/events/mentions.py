"""The names that the embedder tags in a text."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

EntityType = Literal["person", "organization", "location"]
ToneLabel = Literal["negative", "neutral", "positive"]


class Tone(Struct, frozen=True):
    """The tone of a text towards a person or an organisation."""

    label: ToneLabel
    score: Annotated[
        float, Meta(description="From 0 to 1: the probability that the label is right")
    ]


class Mention(Struct, frozen=True):
    """One occurrence of a name: `spelling` is `text[start:end]`, in code points."""

    spelling: str
    type: EntityType
    start: int
    end: int
    tone: Tone | None = None  # None for a location

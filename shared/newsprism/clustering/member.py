"""An article as a member of a cluster: its vector, and the values that are compared."""

import zlib
from functools import lru_cache
from typing import Self

import msgspec

from newsprism.clustering.names import Name, extract_names
from newsprism.core.arrays import quantize, unpack_vector
from newsprism.core.events import Classified, Translated, compute_digest
from newsprism.text.claims import Claims
from newsprism.text.headlines import extract_body, extract_headline
from newsprism.text.publishers import UNKNOWN_PUBLISHER, identify_publisher
from newsprism.text.sites import normalize_url
from newsprism.text.terms import extract_matching_terms
from newsprism.text.words import tokenize_words

FULL_LENGTH = 40  # A passage with this many terms counts as a full article.
BODY_PREFIX = 2000  # Capitalised terms and the sketch come from this many characters of a body.
SKETCH_SIZE = 24
MAX_TERM_WEIGHT = 255


class Member(msgspec.Struct, array_like=True, omit_defaults=True):
    """Members are stored as arrays, so a new field goes at the end and needs a default."""

    key: str
    vector: bytes  # in the form of `arrays.quantize`
    id: str
    revision: str
    received_at: float
    sequence: int  # its index in the stage's stream, set by the engine
    time: int
    headline: str
    language: str | None
    terms: str  # the headline's terms, a line break, and the other terms, separated by spaces
    section: str | None = None
    english: str | None = None  # the translated headline
    sketch: tuple[int, ...] = ()  # bottom-k MinHash of the body's three-word shingles
    address: str = ""  # digest of the normalised URL
    publisher: str = ""
    # Format 2 stored untyped name keys and the version of other language means at these indexes.
    reserved_text: str = ""
    reserved_number: int = 0
    claims: Claims | None = None  # set by the tracker; absent in members of format 2
    names: tuple[Name, ...] = ()
    # `Scorer.annotate` sets the following fields from the stream's statistics on arrival.
    mean_version: int = 0  # version of the language mean that centres `vector`
    term_weights: bytes = b""  # rarity of each term, up to `MAX_TERM_WEIGHT`; empty if unknown
    raw_headline: str = ""  # the headline with its recurring affixes, if it had any

    def __post_init__(self) -> None:
        if not (self.names or self.term_weights):  # Formats 1 and 2 stored neither.
            self.names = extract_names(self.headline, (), self.language)

    @classmethod
    def from_event(cls, item: Translated | Classified) -> Self:
        article, section = item.article, item.verdict.section
        headline = extract_headline(article)
        body = extract_body(article)[:BODY_PREFIX]
        passage, mentions = item.embedding.passage, item.embedding.mentions
        terms, sketch = _analyze(headline, body, passage, article.language)
        return cls(
            key=article.key,
            vector=quantize(unpack_vector(item.embedding.vector)),
            id=article.id,
            revision=article.revision,
            received_at=article.received_at,
            sequence=0,
            time=int(article.time),
            headline=headline,
            language=article.language,
            terms=terms,
            section=section.id if section else None,
            english=item.translation.english if item.translation else None,
            sketch=sketch,
            address=compute_digest(normalize_url(article.url))[:12] if article.url else "",
            publisher=identify_publisher(article.source, article.url)[0],
            names=extract_names(passage, mentions, article.language),
        )

    @property
    def full_headline(self) -> str:
        return self.raw_headline or self.headline

    @property
    def publisher_or_key(self) -> str:
        """An identifier that members share only if they are known to have one publisher."""
        return self.key if self.publisher in ("", UNKNOWN_PUBLISHER) else self.publisher

    @property
    def headline_terms(self) -> list[str]:
        return self.terms.partition("\n")[0].split()

    @property
    def body_terms(self) -> list[str]:
        return self.terms.partition("\n")[2].split()

    def get_term_weights(self) -> dict[str, int]:
        """Return the weight of each term, the headline's terms first."""
        terms = self.terms.split()
        return dict(zip(terms, self.term_weights or [MAX_TERM_WEIGHT] * len(terms), strict=True))


@lru_cache(maxsize=1024)
def _analyze(
    headline: str, body: str, passage: str, language: str | None
) -> tuple[str, tuple[int, ...]]:
    """Return the terms and the sketch. Stages in one process share the cache."""
    headline_terms = extract_matching_terms(headline, language)
    first_line = " ".join(headline_terms) + "\n"
    if not (body and (body_words := tokenize_words(body))):
        return first_line, ()
    capitalized = " ".join(word for word in body_words if word[0].isupper())
    all_terms = extract_matching_terms(f"{passage} {capitalized}", language)
    body_terms = (term for term in all_terms if term not in headline_terms)
    return first_line + " ".join(body_terms), _compute_sketch(body_words)


def _compute_sketch(body_words: list[str]) -> tuple[int, ...]:
    tokens = " ".join(body_words).lower().encode().split()
    shingles = map(b" ".join, zip(tokens, tokens[1:], tokens[2:], strict=False))
    return tuple(sorted(set(map(zlib.crc32, shingles)))[:SKETCH_SIZE])

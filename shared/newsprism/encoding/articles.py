"""Article embedding, shared by training and serving."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from newsprism.core.arrays import Floats, pack_vector, unpack_vector
from newsprism.core.events import Article, Embedded, Embedding
from newsprism.encoding.base import Encoder
from newsprism.settings import PassageSettings
from newsprism.text.headlines import extract_body, extract_title
from newsprism.text.language import detect_languages
from newsprism.text.passage import build_passages
from newsprism.text.sites import infer_country


def embed_articles(
    articles: Sequence[Article], encoder: Encoder, settings: PassageSettings
) -> list[Embedded]:
    """Return each article, with its language and country filled in, and its passage's embedding."""
    articles = _fill_language_and_country(articles)
    texts = build_passages(articles, encoder.count_tokens, settings)
    vectors, mentions = encoder.encode_and_tag(texts)
    fingerprint = encoder.profile.fingerprint
    return [
        Embedded(article, Embedding(pack_vector(vector), text, fingerprint, names))
        for article, text, vector, names in zip(articles, texts, vectors, mentions, strict=True)
    ]


def stack_vectors(items: Sequence[Embedded]) -> Floats:
    """Return the vectors of one or more embedded articles as a float32 matrix."""
    return np.stack([unpack_vector(item.embedding.vector) for item in items])


def _fill_language_and_country(articles: Sequence[Article]) -> list[Article]:
    """Detect a missing `language` from the text, and a missing `country` from the domain."""
    texts = [
        f"{extract_title(item)}\n{extract_body(item)}" for item in articles if not item.language
    ]
    detected = iter(detect_languages(texts))
    return [
        replace(
            article,
            language=article.language or next(detected),
            country=article.country or infer_country(article.url) or infer_country(article.source),
        )
        for article in articles
    ]

"""KeyBERT's scores for candidate phrases, from precomputed embeddings."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from newsprism.core.arrays import Floats
from newsprism.encoding.base import Encoder

_OPTIONAL_BACKENDS = {"huggingface_hub", "sentence_transformers", "transformers"}


def score_phrases(
    candidates: Sequence[Sequence[str]], centroids: Sequence[Floats], encoder: Encoder
) -> list[dict[str, float]]:
    """Return, for each topic, the cosines between its candidate phrases and its centroid."""
    from sklearn import config_context
    from sklearn.feature_extraction.text import CountVectorizer

    phrases = sorted({phrase for group in candidates for phrase in group})
    vectorizer = CountVectorizer(analyzer=str.splitlines, vocabulary=phrases, lowercase=False)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        scored = load_keybert().extract_keywords(
            ["\n".join(group) for group in candidates],
            vectorizer=vectorizer,
            doc_embeddings=np.stack(centroids),
            word_embeddings=encoder.encode(phrases),
            top_n=len(phrases),
        )
    return [dict(pairs) for pairs in ([scored] if len(candidates) == 1 else scored)]


@cache
def load_keybert() -> Any:
    """Import KeyBERT without its optional backends, which it would load only to ignore.

    KeyBERT has no switch for this. With them, the import takes 5.5 s and 690 MB instead of
    0.2 s and 12 MB. A `None` in `sys.modules` is Python's documented way to fail an import.
    """
    hidden_modules = _OPTIONAL_BACKENDS - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden_modules))  # type: ignore[arg-type]
    try:
        from keybert import KeyBERT
        from keybert.backend import BaseEmbedder
    finally:
        for module in hidden_modules:
            del sys.modules[module]
    return KeyBERT(BaseEmbedder())

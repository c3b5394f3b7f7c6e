"""An LRU cache in front of an encoder, so that an exact repeat is not embedded twice."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from newsprism.core.arrays import Floats
from newsprism.encoding.base import Encoder, Mentions

CACHE_SIZE = 8192  # texts: 25 MB of LaBSE's vectors


class MemoizedEncoder(Encoder):
    def __init__(self, encoder: Encoder) -> None:
        self.profile = encoder.profile
        self.provider = encoder.provider
        self._encoder = encoder
        self._cache: OrderedDict[str, tuple[Floats, Mentions]] = OrderedDict()
        self._lock = threading.Lock()

    def encode_and_tag(self, texts: Sequence[str]) -> tuple[Floats, list[Mentions]]:
        with self._lock:
            results = {text: self._cache[text] for text in texts if text in self._cache}
        if missing := list(dict.fromkeys(text for text in texts if text not in results)):
            for text, vector, mentions in zip(
                missing, *self._encoder.encode_and_tag(missing), strict=True
            ):
                results[text] = np.copy(vector), mentions
        with self._lock:
            for text, result in results.items():
                self._cache[text] = result
                self._cache.move_to_end(text)
            while len(self._cache) > CACHE_SIZE:
                self._cache.popitem(last=False)
        vectors = np.array([results[text][0] for text in texts], np.float32)
        shape = len(texts), self.profile.dimensions
        return vectors.reshape(shape), [results[text][1] for text in texts]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._encoder.count_tokens(texts)

"""Language detection with py3langid's naive Bayes model of byte n-grams."""

import threading
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np

from newsprism.core.arrays import Ints

MAX_CHARACTERS = 300  # Only the start of a text is read.
CHUNK_SIZE = 512  # This many texts are scored at a time, which bounds the memory.

# A headline gives little evidence, and the model expects Latin or Nigerian Pidgin about as often
# as English. These log-odds say how often news is written in each. They were set on the training
# headlines of mm18x58 and the first third of story-stream.
PRIORS = {
    "en": 8.0,
    "ar de es fr hi id it ja pt ru zh": 3.0,
    "ace an ary arz ba bcl br crh dz eo ext fo fuv fy gcf gcr gd gom grc gug guw hbo jv kab kik "
    "la lb lij ltg nn oc pcm qu sa sdh se uzs vec vo wa wuu yue zxx": -10.0,
}

_load_lock = threading.Lock()


def detect_language(text: str) -> str | None:
    """Return the ISO 639 code of `text`, or None if it has no linguistic content."""
    return detect_languages([text])[0]


def detect_languages(texts: Sequence[str]) -> list[str | None]:
    chunks = (texts[start : start + CHUNK_SIZE] for start in range(0, len(texts), CHUNK_SIZE))
    return [language for chunk in chunks for language in load_detector().classify(chunk)]


def load_detector() -> "Detector":
    """Return the shared detector. The first call takes up to a second, mostly without the GIL."""
    with _load_lock:
        return _create_detector()


class Detector:
    """A batched classifier over py3langid's tables, four times as fast as its own `classify`.

    Unbatched detection would dominate the embedder's CPU time when the encoder runs on a GPU.
    """

    def __init__(self) -> None:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        model = LanguageIdentifier.from_model_file(MODEL_FILE)
        priors = {code: odds for codes, odds in PRIORS.items() for code in codes.split()}
        self._codes = [None if code == "zxx" else str(code) for code in model.nb_classes]
        self._log_priors = model.nb_pc + [priors.get(code, 0.0) for code in model.nb_classes]
        self._log_likelihoods = model.nb_ptc  # by feature and language
        # These three are an Aho-Corasick automaton over bytes, whose states name features.
        self._transitions = np.asarray(model.tk_nextmove)
        self._row_starts = np.asarray(model.tk_row, np.intp) << 8
        self._features = np.asarray(model.tk_output)

    def classify(self, texts: Sequence[str]) -> list[str | None]:
        from scipy.sparse import csr_array

        encoded = list(map(_encode_text, texts))
        rows = np.repeat(np.arange(len(texts)), list(map(len, encoded)))
        features = self._features[self._compute_states(b"".join(encoded), rows)]
        feature_ids, columns = np.unique(features[features >= 0], return_inverse=True)
        counts = csr_array(
            (np.ones(len(columns), np.float32), (rows[features >= 0], columns)),
            shape=(len(texts), len(feature_ids)),
        )
        scores = counts.log1p() @ self._log_likelihoods[feature_ids].astype(np.float32)
        best = (scores + self._log_priors).argmax(axis=1).tolist()
        return [
            self._codes[column] if feature_count else None
            for column, feature_count in zip(best, np.diff(counts.indptr), strict=True)
        ]

    def _compute_states(self, data: bytes, rows: Ints) -> Ints:
        """Return the automaton's state after each byte, by advancing at all positions at once.

        A state depends only on the last few bytes, so a few rounds reach the fixed point.
        """
        symbols = np.frombuffer(data, np.uint8)
        continues = np.diff(rows, prepend=-1) == 0  # Each text starts in state 0.
        states = np.zeros(len(symbols), self._transitions.dtype)
        while True:
            previous_states = np.roll(states, 1) * continues
            next_states = self._transitions.take(self._row_starts.take(previous_states) + symbols)
            if np.array_equal(next_states, states):
                return states
            states = next_states


def _encode_text(text: str) -> bytes:
    """Return the UTF-8 prefix of `text`. Lower-case ASCII, as Title Case misleads the model."""
    text = text[:MAX_CHARACTERS]
    if not any(map(str.isalpha, text)):
        return b""
    text = text.lower() if text.isascii() or text.isupper() else text
    return unicodedata.normalize("NFC", text).encode(errors="surrogatepass")


_create_detector = cache(Detector)

"""Predicts from a story's first article whether it will emerge, and learns from closed stories."""

import math
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from newsprism.clustering.cluster import Cluster
from newsprism.clustering.engine import Match
from newsprism.clustering.member import MAX_TERM_WEIGHT, Member
from newsprism.clustering.records import StoryRecord
from newsprism.core.arrays import Floats, normalize_vectors

PRIOR_OUTCOMES = 30  # shrinks the mean vector of each outcome to zero
PUBLISHER_BUCKETS = 4096  # Outcomes by publisher and language are counted by the hashing trick.
LEARNING_RATE = 0.15
INITIAL_SQUARED_GRADIENT = 10.0  # limits the first steps away from the shipped weights
PROJECTION_SCALE = 12  # scales the projection's standard deviation to about 1

HEADLINE_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"\d",  # a figure
        r"[$€£¥₽₹%]",  # money or a share
        r"[\"“„«「]|(?:^|\s)['‘]",  # a quotation or a title
        r"[?？؟]",  # a question
        r"\b[A-ZА-Я]{2,5}\b",  # an acronym
        r"[a-zа-я] [A-ZА-Я]\w+ [A-ZА-Я]\w+",  # a full name
    )
]
ENTITY_TYPES = "person", "organization", "location", "place"
INITIAL_WEIGHTS_PATH = Path(__file__).with_name("reach_weights.json")


class StoredReachModel(msgspec.Struct):
    outcomes: list[int]
    arrays: list[bytes]


class ReachModel:
    """Online logistic regression, trained by AdaGrad. Outcome 1 means "emerged".

    It starts from the weights that `benchmarks.reach` fits on a real day.
    scikit-learn's `partial_fit` is slower for one row than the tracker is for one article.
    """

    def __init__(self, dimensions: int, stored: StoredReachModel | None) -> None:
        self.is_modified = False
        self._outcomes = stored.outcomes if stored else [0, 0]
        self._weights = np.array(msgspec.json.decode(INITIAL_WEIGHTS_PATH.read_bytes()))
        self._squared_gradients = np.full(len(self._weights), INITIAL_SQUARED_GRADIENT)
        # The rows sum the first articles' vectors of all stories, and of those that emerged.
        self._vector_sums = np.zeros((2, dimensions))
        self._origin_outcomes = np.zeros((PUBLISHER_BUCKETS, 2))
        for array, raw in zip(self._get_arrays(), stored.arrays if stored else (), strict=False):
            array.flat[:] = _pad(np.frombuffer(raw), array.size)

    def count_story(self, founder: Member, direction: Floats, has_emerged: bool) -> None:
        """Count a story when it is founded, and again when it emerges."""
        outcome = int(has_emerged)
        self._outcomes[outcome] += 1
        self._vector_sums[outcome] += direction
        self._origin_outcomes[_hash_origins(founder), outcome] += 1
        self.is_modified = True

    def compute_features(
        self, singleton: Cluster[StoryRecord], nearest: Match[StoryRecord] | None
    ) -> list[float]:
        """Return features of about unit variance. `nearest` is the best rejected match.

        Stored features and weights are padded with zeros, so a new feature goes at the end.
        """
        (member,), nearest_score = singleton.sample.values(), nearest.score if nearest else 0.0
        headline, weights = member.headline, singleton.headline_terms.weights
        name_weights = [
            weights.get(subject.term, MAX_TERM_WEIGHT) for subject in singleton.subjects
        ]
        publisher_log_odds, language_log_odds = (
            math.log((emerged + 1) / (founded + 12)) + 2.5
            for founded, emerged in self._origin_outcomes[_hash_origins(member)].tolist()
        )
        features = [
            1.0,
            PROJECTION_SCALE * self._project(singleton.total),
            publisher_log_odds,
            4 * (nearest_score - 0.3),
            min(len(headline), 150) / 60 - 1,
            *(0.5 * bool(pattern.search(headline)) for pattern in HEADLINE_PATTERNS),
            *(min(3, sum(name.type == type for name in member.names)) / 2 for type in ENTITY_TYPES),
            language_log_odds,
            math.log(nearest_score + 0.01) + 2,
            math.log(len(nearest.cluster.record.sources) or 1) if nearest else 0.0,
            2 - 2 * min(name_weights, default=MAX_TERM_WEIGHT) / MAX_TERM_WEIGHT,
            4 * sum(weights.values()) / (len(weights) or 1) / MAX_TERM_WEIGHT - 3,
            singleton.length,
        ]
        return [round(feature, 3) for feature in features]

    def predict(self, features: Sequence[float]) -> float:
        """Return the probability that the story emerges."""
        return round(self._compute_probability(np.array(features)), 3)

    def learn(self, story: StoryRecord) -> None:
        """Take one gradient step on a closed story."""
        emerged, features = (
            int(story.emerged is not None),
            _pad(story.reach_features, len(self._weights)),
        )
        gradient = (self._compute_probability(features) - emerged) * features
        self._squared_gradients += gradient**2
        self._weights -= LEARNING_RATE * gradient / np.sqrt(self._squared_gradients)
        self.is_modified = True

    def serialize(self) -> StoredReachModel:
        return StoredReachModel(self._outcomes, [array.tobytes() for array in self._get_arrays()])

    def _project(self, direction: Floats) -> float:
        """Return a nearest-centroid classifier's score, which suits few and noisy outcomes."""
        counts = np.array(self._outcomes)[:, None] + PRIOR_OUTCOMES
        founded, emerged = self._vector_sums / counts
        return float((direction - founded) @ normalize_vectors(emerged - founded))

    def _get_arrays(self) -> list[Floats]:
        return [
            self._weights,
            self._squared_gradients,
            self._vector_sums,
            self._origin_outcomes,
        ]

    def _compute_probability(self, features: Floats) -> float:
        """Return the logistic function of the score, in a form that cannot overflow."""
        return 0.5 + 0.5 * math.tanh(float(self._weights @ features) / 2)


def _pad(values: Sequence[float] | Floats, length: int) -> Floats:
    return np.pad(values, (0, length - len(values)))


def _hash_origins(member: Member) -> list[int]:
    """Return the buckets of the publisher, without its domain ending, and of the language."""
    names = member.publisher.partition(".")[0], f"language {member.language}"
    return [zlib.crc32(name.encode()) % PUBLISHER_BUCKETS for name in names]

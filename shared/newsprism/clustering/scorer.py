"""Gives the probability that two clusters belong together, by logistic regression."""

import math
from collections.abc import Callable
from importlib.resources import files
from operator import mul
from typing import Any

import msgspec

from newsprism.clustering.centring import Centring, LanguageMean
from newsprism.clustering.cluster import Cluster
from newsprism.clustering.features import PairFeatures, compute_features
from newsprism.clustering.frequencies import DocumentFrequencies
from newsprism.clustering.member import Member
from newsprism.clustering.overlap import shares_only_boilerplate
from newsprism.encoding.base import Profile

# The weights are fitted with LaBSE, whose cosines between unrelated articles have this standard
# deviation. Another encoder's cosines are lowered by `CHANCE_WEIGHT` times the difference.
LABSE_CHANCE, CHANCE_WEIGHT = 0.115, 2.0
BOILERPLATE_SAMPLE_SIZE = 8


class Parameters(msgspec.Struct, frozen=True):
    """The fitted weights of one stage. The thresholds are probabilities."""

    join_threshold: float  # for an article and a cluster
    merge_threshold: float  # for two clusters of several articles
    split_threshold: float  # Two halves of a cluster, or a member and the rest, part below it.
    weights: dict[str, float]  # by the name of a field of `PairFeatures`; 0 if absent


def load_parameters(name: str) -> Parameters:
    """Return the shipped parameters for `name`, which is "stories" or "topics"."""
    content = files("newsprism.clustering").joinpath(f"fitting/{name}.json").read_bytes()
    return msgspec.json.decode(content, type=Parameters)


class Scorer:
    """Holds the fitted parameters, and the statistics that are learnt from the stream."""

    def __init__(
        self,
        parameters: Parameters,
        profile: Profile,
        load_mean: Callable[[str], LanguageMean] = lambda name: LanguageMean(),
    ) -> None:
        self.parameters = parameters
        self.centring = Centring(profile.centre, load_mean)
        self.frequencies = DocumentFrequencies()
        self.cosine_offset = CHANCE_WEIGHT * (profile.chance - LABSE_CHANCE)
        self._weights = [parameters.weights.get(name, 0.0) for name in PairFeatures._fields]
        self._name_gain, self._cross_language_gain = (
            sum(max(0.0, parameters.weights.get(name, 0.0)) for name in names)
            for names in (("shared_names", "shared_organization"), ("shared_names_cross_language",))
        )

    def annotate(self, member: Member) -> None:
        """Set the fields of an arriving `member` that depend on the stream's statistics."""
        self.centring.annotate(member)
        self.frequencies.annotate(member)

    def score(self, probe: Cluster[Any], other: Cluster[Any]) -> float:
        """Return the probability that the clusters belong together.

        A result below `split_threshold` may be approximate.
        """
        if not (probe.sample and other.sample):  # A curated topic can be empty.
            return 0.0
        if len(probe.sample) > len(other.sample):
            probe, other = other, probe
        probability = self.predict(self.compute_features(probe, other))
        is_candidate = probability >= self.parameters.split_threshold
        return 0.0 if is_candidate and _share_only_boilerplate(probe, other) else probability

    def compute_features(self, smaller: Cluster[Any], larger: Cluster[Any]) -> PairFeatures:
        return compute_features(smaller, larger, self.cosine_offset, self._is_promising)

    def predict(self, features: PairFeatures, logit_gain: float = 0.0) -> float:
        return 0.5 + 0.5 * math.tanh((sum(map(mul, self._weights, features)) + logit_gain) / 2)

    def _is_promising(self, features: PairFeatures) -> bool:
        """Return whether shared names could lift the probability to the lowest threshold."""
        gain = self._name_gain + self._cross_language_gain * (1 - features.same_language)
        return self.predict(features, gain) >= self.parameters.split_threshold


def _share_only_boilerplate(probe: Cluster[Any], other: Cluster[Any]) -> bool:
    """Return whether `probe` shares only a footer or a notice with most members of `other`."""
    member = probe.sample[min(probe.sample)]
    if not member.sketch:
        return False
    sample = [other.sample[key] for key in sorted(other.sample)[:BOILERPLATE_SAMPLE_SIZE]]
    return 2 * sum(shares_only_boilerplate(member, candidate) for candidate in sample) > len(sample)

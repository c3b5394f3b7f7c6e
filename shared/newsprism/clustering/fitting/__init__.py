"""Fits a scorer's weights on labelled streams. `stories.json` and `topics.json` are the result.

Training is on-policy, as in DAgger: the engine clusters each stream with the current weights,
every pair that it scores becomes an example, and the weights are fitted again.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from newsprism.clustering.changes import Joined, Merged, Reassigned
from newsprism.clustering.cluster import Cluster
from newsprism.clustering.engine import Engine
from newsprism.clustering.features import PairFeatures, compute_features
from newsprism.clustering.member import Member
from newsprism.clustering.records import Record
from newsprism.clustering.scorer import Parameters, Scorer
from newsprism.clustering.working_set import WorkingSet
from newsprism.encoding.base import Profile

REGULARIZATION = 1e-5  # L2 penalty, relative to a total example weight of 1
TEMPLATE_COST = 3  # Joining one template's reports on two subjects costs this many other errors.
# One value for each round. A raised bias produces overgrown clusters to learn from.
BIAS_SHIFTS = 0.6, 0.0, 0.3, 0.0


class Answer(NamedTuple):
    """The gold labels of an article. Articles of different scopes give no example."""

    event: Hashable
    thread: Hashable
    scope: Hashable = None


class LabeledStream(NamedTuple):
    members: Sequence[Member]
    answers: Mapping[str, Answer]  # by member key; an unlabelled member is only context
    weight: float  # the stream's share of the loss
    # A pair of different events in one thread has this target, and this weight.
    thread_target: float = 1.0
    thread_weight: float = 1.0


class Example(NamedTuple):
    features: PairFeatures
    positive_weight: float
    negative_weight: float


class RecordingScorer(Scorer):
    """Records an example for each scored pair of clusters that both have labelled members."""

    def __init__(self, parameters: Parameters, profile: Profile, stream: LabeledStream) -> None:
        super().__init__(parameters, profile)
        self.examples: list[Example] = []
        self._stream = stream

    def compute_features(self, smaller: Cluster[Any], larger: Cluster[Any]) -> PairFeatures:
        stream, answers = self._stream, self._stream.answers
        ours = [answers[key] for key in smaller.sample if key in answers]
        theirs = [answers[key] for key in larger.sample if key in answers] if ours else []
        if not theirs:
            return super().compute_features(smaller, larger)
        features = compute_features(smaller, larger, self.cosine_offset, lambda features: True)
        events, threads, scopes = map(Counter, zip(*theirs, strict=True))
        if pair_count := sum(scopes[answer.scope] for answer in ours):
            same_event = sum(events[answer.event] for answer in ours) / pair_count
            same_thread = sum(threads[answer.thread] for answer in ours) / pair_count
            related = (same_thread - same_event) * stream.thread_weight
            positive = same_event + related * stream.thread_target
            negative = 1 - same_thread + related * (1 - stream.thread_target)
            negative *= TEMPLATE_COST if features.template else 1
            scale = len(ours)  # A merge decides for all members at once.
            self.examples.append(Example(features, scale * positive, scale * negative))
        return features


class _InMemoryEngine(Engine[Record]):
    record_type = Record


def cluster_members(members: Sequence[Member], scorer: Scorer, horizon: float) -> list[str]:
    """Cluster copies of `members` in memory, and return the final cluster id of each."""
    by_cluster: defaultdict[str, dict[str, Member]] = defaultdict(dict)

    def apply_changes() -> None:
        for change in engine.changes:
            target = by_cluster[change.record.id]
            match change:
                case Joined(member=member):
                    target[member.key] = member
                case Merged(absorbed=absorbed):
                    target |= by_cluster.pop(absorbed.id)
                case Reassigned(origin=origin, members=moved):
                    target |= {m.key: by_cluster[origin.id].pop(m.key) for m in moved}
        engine.changes = []

    def load_members(record: Record) -> list[Member]:
        apply_changes()
        return list(by_cluster[record.id].values())

    candidates = WorkingSet[Record](scorer.centring, lambda records: [], horizon)
    engine = _InMemoryEngine(scorer, candidates, load_members)
    for member in engine.prepare_members([copy(member) for member in members]):
        singleton = engine.create_singleton(member)
        if engine.should_join(match := engine.find_match(singleton)):
            engine.join(match.cluster, member, match.score)
        else:
            engine.create_cluster(singleton)
    apply_changes()
    ids = {key: id for id, keys in by_cluster.items() for key in keys}
    return [ids[member.key] for member in members]


def fit_weights(
    examples: Sequence[tuple[Sequence[Example], float]], names: Sequence[str]
) -> dict[str, float]:
    """Fit the features in `names`. Each group of `examples` comes with its share of the loss."""
    from sklearn.linear_model import LogisticRegression

    columns = [PairFeatures._fields.index(name) for name in names]
    features = np.array([e.features for group, _ in examples for e in group])[:, columns]
    class_weights = np.concatenate(
        [np.array([e[1:] for e in group]) * share / len(group) for group, share in examples]
    )
    model = LogisticRegression(C=1 / REGULARIZATION, fit_intercept=False, solver="newton-cholesky")
    model.fit(
        np.vstack([features, features]),
        np.repeat([1, 0], len(features)),
        (class_weights / class_weights.sum()).T.ravel(),
    )
    return {name: round(float(w), 3) for name, w in zip(names, model.coef_[0], strict=True)}


def fit_parameters(
    initial: Parameters,
    streams: Sequence[LabeledStream],
    profile: Profile,
    horizon: float,
) -> Parameters:
    """Refit the weights that `initial` names, and keep its thresholds."""
    parameters, examples = initial, []
    for bias_shift in BIAS_SHIFTS:
        weights = parameters.weights | {"bias": parameters.weights["bias"] + bias_shift}
        for stream in streams:
            scorer = RecordingScorer(replace(parameters, weights=weights), profile, stream)
            cluster_members(stream.members, scorer, horizon)
            examples.append((scorer.examples, stream.weight))
        parameters = replace(parameters, weights=fit_weights(examples, list(initial.weights)))
    return parameters

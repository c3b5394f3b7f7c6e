"""Exemplar selection by herding (Welling 2009, as used in iCaRL)."""

from collections.abc import Sequence

import numpy as np

from newsprism.core.arrays import Floats, Ints
from newsprism.models.exemplars import Exemplars, Prototype
from newsprism.models.gate import Negatives
from newsprism.models.scorers import LinearScorers
from newsprism.trainer.prototypes import update_prototypes
from newsprism.trainer.training_set import Role, TrainingSet

EXEMPLARS_PER_TOPIC = 70  # More barely improved accuracy after `learn`.
MAX_NEGATIVES = 1000
SUPERSEDE_COSINE = 0.5  # An old negative this similar to a new positive example is dropped.
MAX_EXAMPLE_HASHES = 100_000  # the number retained to detect repeated examples


def select_exemplars(
    data: TrainingSet,
    held_out: Floats,
    scorers: LinearScorers,
    counts: Floats,
    topic_limit: int,
    hashes: Ints,
    prototypes: Sequence[Prototype] = (),
) -> Exemplars:
    """Store up to `topic_limit` examples per topic, and average the others into `prototypes`."""
    rows = _select_rows(data, scorers.sums / counts, data.get_rarest_topics(counts), topic_limit)
    discarded = data[np.setdiff1d(np.arange(len(data)), rows)]
    return Exemplars(
        examples=[example.strip_unused_fields() for example in data.examples[rows]],
        weights=data.weights[rows],
        held_out=held_out[rows].astype(np.float16),
        background=data.roles[rows] == Role.BACKGROUND,
        pinned=data.pinned[rows],
        prototypes=update_prototypes(prototypes, discarded, scorers.tfidf, counts),
        seen=hashes[-MAX_EXAMPLE_HASHES:],
    )


def select_negatives(new: TrainingSet, background: Floats, previous: Floats) -> Negatives:
    """Return the negatives of `new`, and those of `previous` that no new positive supersedes."""
    is_positive = new.targets.any(axis=1)
    is_valid = (previous @ new.vectors[is_positive].T < SUPERSEDE_COSINE).all(axis=1)
    vectors = np.vstack([previous[is_valid], new.vectors[~is_positive & (new.roles == Role.USER)]])
    if len(vectors) > MAX_NEGATIVES:
        vectors = vectors[_herd_rows(vectors, vectors.mean(axis=0), MAX_NEGATIVES)]
    return Negatives(vectors.astype(np.float16), background.astype(np.float16))


def _select_rows(data: TrainingSet, means: Floats, row_topics: Ints, topic_limit: int) -> Ints:
    """Return all background rows, `topic_limit` user rows per topic, and twice as many negatives.

    The latest pinned rows take priority, up to half of each limit.
    """
    selected, is_user = [np.flatnonzero(data.roles == Role.BACKGROUND)], data.roles == Role.USER
    for topic in np.unique(row_topics[is_user]):
        rows = np.flatnonzero((row_topics == topic) & is_user)
        limit = topic_limit if topic >= 0 else 2 * topic_limit
        mean = means[:, topic] if topic >= 0 else data.vectors[rows].mean(axis=0)
        pinned = rows[data.pinned[rows] > 0][::-1][: limit // 2]
        others = np.setdiff1d(rows, pinned)
        selected += [pinned, others[_herd_rows(data.vectors[others], mean, limit - len(pinned))]]
    return np.sort(np.concatenate(selected))


def _herd_rows(vectors: Floats, mean: Floats, count: int) -> Ints:
    """Greedily select `count` rows of `vectors` whose mean approximates `mean`."""
    similarities = vectors @ mean
    gains = similarities.copy()
    rows = []
    for _ in range(min(count, len(vectors))):
        rows.append(row := gains.argmax())
        gains += similarities - vectors @ vectors[row]
        gains[row] = -np.inf
    return np.array(rows, int)

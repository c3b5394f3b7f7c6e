"""Fitting the stacker and the gate's thresholds to cross-validated scores.

`models.gate` defines evidence and `Thresholds`. FRR is the false rejection rate: the fraction of
held-out examples that the gate routes as new.
"""

import numpy as np
from scipy.optimize import minimize

from newsprism.core.arrays import Floats
from newsprism.models.gate import (
    FULL_TEXT_LENGTH,
    HEADLINE_LENGTH,
    Thresholds,
    compute_background_penalty,
    compute_evidence,
    get_text_length,
)
from newsprism.models.scorers import Stacker, build_stacker_features
from newsprism.trainer.training_set import CHUNK_SIZE, Role, TrainingSet

# The stacker's Gaussian prior regularizes small training sets. These are the prior means of the
# centroid, embedding, TF-IDF and head weights; centroids are the most robust with few examples.
PRIOR_WEIGHTS = (22.0, 6.0, 3.0, 0.0)
PRIOR_SHARED_BIAS = -8.0  # in a multi-label model
WEIGHT_PRECISION_BY_TOPIC_SIZE = (50, 150), (0.5, 0.02)  # interpolation points
BIAS_PRECISION_FACTOR = 250  # relative to the weights' precision
SHARED_BIAS_PRECISION = 0.02

SELF_MATCH_COSINE = 0.999  # Above this cosine, a background text is the row itself.
TARGET_FRR = 0.068
# The FRR may exceed its target in order to reject background texts. The limit is interpolated by
# the fraction of the background that the topics cover: rare topics make false accepts costlier.
MAX_FRR_BY_COVERAGE = (0.15, 0.4), (0.2, 0.08)
# These quantiles of the negatives' evidence are lower bounds on the thresholds. The first always
# applies. If the examples are headlines, the second is `Thresholds.floor` and the third bounds
# `Thresholds.common`, both subject to the maximum FRR.
NEGATIVE_QUANTILES = (0.75, 0.97, 0.98)
MARGIN_FRACTION = 0.35  # of the floor; tuned by inspecting the labels of multilingual feeds
# Examples that are narrower than the live feed all score high, so thresholds are capped. If they
# are headlines, the cap for full texts falls with the number of topics, which share the evidence.
MAX_THRESHOLD = 0.67
MAX_FULL_TEXT_THRESHOLD_BY_TOPIC_COUNT = (1, 3, 6, 18), (0.55, 0.52, 0.42, 0.33)
# A learned topic's threshold is the minimum of these: a fraction of its examples' median evidence,
# a quantile of that evidence, and a cap.
LEARNED_MEDIAN_FRACTION, LEARNED_QUANTILE, MAX_LEARNED_THRESHOLD = 0.9, 0.15, 0.75
LEARNED_HEADLINE_SCALE = 0.73  # scales that threshold for headlines if the examples are full texts


def fit_stacker(scores: Floats, targets: Floats, weights: Floats, exclusive: bool) -> Stacker:
    """Return the maximum a posteriori stacker with non-negative weights.

    scikit-learn has no logistic regression with weights shared between classes and a prior mean.
    """
    features = build_stacker_features(scores)
    _, topic_count, weight_count = features.shape
    # The parameter vector holds the weights, the per-topic biases and the shared bias.
    shared_bias = 0 if exclusive else PRIOR_SHARED_BIAS
    prior = np.r_[PRIOR_WEIGHTS[: weight_count - 1], 0, np.zeros(topic_count), shared_bias]
    weight_precision = np.interp(np.median(weights @ targets), *WEIGHT_PRECISION_BY_TOPIC_SIZE)
    bias_precision = weight_precision * (BIAS_PRECISION_FACTOR / (1 if exclusive else 10))
    precision = np.repeat(
        [weight_precision, bias_precision, SHARED_BIAS_PRECISION], [weight_count, topic_count, 1]
    )
    if exclusive:
        targets = targets / targets.sum(axis=1, keepdims=True)

    def build_stacker(parameters: Floats) -> Stacker:
        biases = parameters[weight_count:-1] + parameters[-1]
        return Stacker(parameters[:weight_count], biases, exclusive)

    def compute_loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        probabilities = build_stacker(parameters).predict_from_features(features)
        errors, offset = (probabilities - targets) * weights[:, None], parameters - prior
        gradient = np.r_[np.tensordot(errors, features, 2), errors.sum(axis=0), errors.sum()]
        loss = weights @ compute_log_loss(probabilities, targets, exclusive)
        return loss + precision @ offset**2 / 2, gradient + precision * offset

    bounds = [(0, None)] * weight_count + [(None, None)] * (topic_count + 1)
    result = minimize(compute_loss_and_gradient, prior, jac=True, method="L-BFGS-B", bounds=bounds)
    return build_stacker(result.x)


def compute_log_loss(probabilities: Floats, targets: Floats, exclusive: bool) -> Floats:
    """Return each row's cross-entropy. `targets` may be soft or multi-label."""
    log_likelihood = targets * np.log(probabilities + 1e-15)
    if not exclusive:
        log_likelihood += (1 - targets) * np.log(1 - probabilities + 1e-15)
    losses: Floats = -log_likelihood.sum(axis=1)
    return losses


def compute_held_out_evidence(data: TrainingSet, scores: Floats, background: Floats) -> Floats:
    """Return the evidence by row and topic, less the penalty from the other `background` rows."""
    penalties = []
    for vectors in np.array_split(data.vectors, 1 + len(data) // CHUNK_SIZE):
        cosines = vectors @ background.T.astype(np.float32)
        cosines[cosines > SELF_MATCH_COSINE] = -1
        penalties.append(compute_background_penalty(cosines))
    evidence: Floats = compute_evidence(scores) - np.concatenate(penalties)
    return evidence


def fit_thresholds(
    data: TrainingSet,
    evidence: Floats,
    counts: Floats,
    weights: Floats,
    headline_ratio: float | None,
    max_frr: float,
) -> Thresholds:
    """Return thresholds that accept nearly all held-out examples and reject nearly all negatives.

    `evidence` comes from `compute_held_out_evidence`, and `headline_ratio` from
    `measure_headline_ratio`. `weights` is the number of examples that each row represents.
    """
    top_evidence, rows = evidence.max(axis=1), data.get_validation_rows(counts)
    negatives = top_evidence[~data.targets.any(axis=1)]
    bounds = np.quantile(negatives, NEGATIVE_QUANTILES) if len(negatives) else np.full(3, 0.1)
    if len(rows):
        quantiles = np.minimum(np.r_[TARGET_FRR, max_frr, 0.5] + 2 / len(rows), 0.5)
        target, upper_bound, median = np.quantile(
            top_evidence[rows], quantiles, weights=weights[rows], method="inverted_cdf"
        )
    else:
        target = upper_bound = median = bounds[-1]
    width, by_topic = max(median, 0.3) / 12, np.zeros((2, len(counts)))
    if headline_ratio:
        scales = np.array([headline_ratio, 1])
        threshold = max(min(target, MAX_THRESHOLD), bounds[0])
        return Thresholds(threshold * scales, by_topic, width * scales, 0.0, max_lost=max_frr)
    # The background is mostly headlines, so it raises thresholds only if the examples are too.
    floor, lower_bound = np.minimum(bounds[1:], upper_bound).tolist()
    caps = MAX_THRESHOLD, np.interp(len(counts), *MAX_FULL_TEXT_THRESHOLD_BY_TOPIC_COUNT)
    common = np.maximum(np.minimum(target, caps), max(lower_bound, bounds[0]))
    return Thresholds(common, by_topic, np.full(2, width), floor, MARGIN_FRACTION * floor, max_frr)


def fit_learned_thresholds(data: TrainingSet, evidence: Floats, topic_column: int) -> Floats:
    """Return the headline and full-text thresholds of a topic that `learn` added."""
    rows = data.user_targets[:, topic_column] > 0
    if not rows.any():
        return np.full(2, 0.01)
    quantile, median = np.quantile(evidence[rows, topic_column], [LEARNED_QUANTILE, 0.5])
    threshold = min(LEARNED_MEDIAN_FRACTION * median, quantile)
    threshold = np.clip(threshold, 0.01, MAX_LEARNED_THRESHOLD)
    length = np.median([get_text_length(item) for item in data[rows].items])
    scale = np.interp(length, (HEADLINE_LENGTH, FULL_TEXT_LENGTH), (1, LEARNED_HEADLINE_SCALE))
    return np.array([scale * threshold, threshold])


def measure_headline_ratio(data: TrainingSet, evidence: Floats) -> float | None:
    """Return the ratio of headline to full-text evidence, or None if the examples are headlines."""
    top_evidence, is_headline = evidence.max(axis=1), data.roles == Role.HEADLINE
    if not is_headline.any():
        return None
    full_text_median = max(np.median(top_evidence[data.user_targets.any(axis=1)]), 0.01)
    return float(np.clip(np.median(top_evidence[is_headline]) / full_text_median, 0.4, 0.99))

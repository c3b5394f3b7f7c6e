"""A label noise model, which gives the probability that each candidate is the true label set.

An article's true label set is a latent variable:

    P(observed labels | article) = sum over sets of P(set | article) * P(observed labels | set)

P(set | article) is log-linear. Each topic of the set adds a logit that grows with the topic's
out-of-fold scores, and a set that is frequent in the file has a weight of its own.
P(observed labels | set) is the noise transition matrix of `noise_transitions`.

Both factors are fitted jointly to the observed labels, by maximum a posteriori (MAP) estimation
with L-BFGS. A clean file therefore gets error rates near zero, and few suggestions.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp

from newsprism.auditor.candidates import CandidateLabels
from newsprism.auditor.noise_transitions import PSEUDO_COUNTS, NoiseTransitions
from newsprism.core.arrays import Floats

# Tuned on the training rows of bbc, masakhanews and reuters10, in samples of 40 or more.
NEUTRAL_SCORE = 0.4  # the score at which a topic's probability is about 0.5
INITIAL_SLOPE = 20.0  # the initial logit per unit of score
# The widths of the Gaussian priors on the fields of `NoiseParameters`, around their initial values.
PRIOR_STANDARD_DEVIATIONS = (5.0, 3.0, 0.6, 1.5, 3.0, np.inf, 1.0)


class NoiseParameters(NamedTuple):
    model_weights: Floats  # one per ridge model, shared by all topics
    topic_slopes: Floats  # one per topic, applied to the mean of the models' scores
    topic_biases: Floats
    set_logits: Floats  # one log-weight per frequent label set
    base_logit: Floats  # a log-weight added for every label set, frequent or not
    error_logits: Floats  # See `NoiseTransitions` for this field and the next.
    confusion_logits: Floats


def fit_posterior(candidates: CandidateLabels, scores: Floats) -> Floats:
    """Fit the model, and return the probability of each candidate of each article.

    `scores` has the shape (articles, topics, models).
    """
    model = NoiseModel(candidates, scores)
    result = minimize(
        model.compute_objective,
        model.prior_mean,
        jac=True,
        method="L-BFGS-B",
        tol=1e-6,
        options={"maxiter": 150},
    )
    return model.compute_posterior(result.x)


class NoiseModel:
    """The noise model of one file. Its public methods take the parameters as one flat vector."""

    def __init__(self, candidates: CandidateLabels, scores: Floats) -> None:
        self._candidates, self._transitions = candidates, NoiseTransitions(candidates)
        self._scores = scores - NEUTRAL_SCORE
        self._mean_scores = self._scores.mean(2)
        frequent_sets, self._set_indices = candidates.find_frequent_sets()
        self._frequent_sets = csr_array(frequent_sets, dtype=float)

        _, topic_count, model_count = scores.shape
        self._initial = NoiseParameters(
            model_weights=np.full(model_count, INITIAL_SLOPE / model_count),
            topic_slopes=np.zeros(topic_count),
            topic_biases=np.zeros(topic_count),
            set_logits=np.zeros(len(frequent_sets)),
            base_logit=np.full(1, -3.0),
            error_logits=np.log(PSEUDO_COUNTS),
            confusion_logits=np.zeros(self._transitions.shape),
        )
        self._sizes = [part.size for part in self._initial]
        self._prior_precision = np.repeat(PRIOR_STANDARD_DEVIATIONS, self._sizes) ** -2
        self.prior_mean = np.concatenate(self._initial, None)

    def compute_objective(self, flat_params: Floats) -> tuple[float, Floats]:
        """Return the negative log-posterior of the parameters, and its gradient."""
        loss, gradient = self._compute_loss(self._unflatten(flat_params))
        deviation = flat_params - self.prior_mean
        return (
            loss + self._prior_precision @ deviation**2 / 2,
            np.concatenate(gradient, None) + self._prior_precision * deviation,
        )

    def compute_posterior(self, flat_params: Floats) -> Floats:
        """Return the probability of each candidate, given the article's scores and labels."""
        return _compute_softmax(self._compute_joint_logits(self._unflatten(flat_params)))[1]

    def _compute_loss(self, params: NoiseParameters) -> tuple[float, NoiseParameters]:
        """Return the negative marginal log-likelihood, pseudo-counts included, and its gradient.

        As in any log-linear model with a latent variable, the gradient is the expected value of
        each feature under the prior, minus its expected value under the posterior.
        """
        log_evidence, posterior = _compute_softmax(self._compute_joint_logits(params))

        # The partition function has a term for each frequent set, and a last term for the base
        # weight of all 2**topics sets. That sum factorises into a product over the topics.
        logits = self._compute_topic_logits(params)
        frequent_terms = logits @ self._frequent_sets.T + params.set_logits
        base_term = np.logaddexp(0, logits).sum(1) + params.base_logit
        log_partition, prior = _compute_softmax(np.c_[frequent_terms, base_term])

        prior_marginals = prior[:, :-1] @ self._frequent_sets + prior[:, -1:] * expit(logits)
        logit_gradient = prior_marginals - self._candidates.compute_marginals(posterior)
        set_counts = np.bincount(self._set_indices.ravel(), posterior.ravel(), prior.shape[1])
        set_weight_fraction = expit(params.set_logits - params.base_logit)
        set_gradient = prior[:, :-1].sum(0) - set_counts[:-1] * set_weight_fraction
        prior_loss, error_gradient, confusion_gradient = self._transitions.compute_loss_terms(
            params.error_logits, params.confusion_logits, posterior
        )
        return log_partition - log_evidence + prior_loss, NoiseParameters(
            model_weights=np.tensordot(logit_gradient, self._scores, 2),
            topic_slopes=(logit_gradient * self._mean_scores).sum(0),
            topic_biases=logit_gradient.sum(0),
            set_logits=set_gradient,
            base_logit=-set_gradient.sum(keepdims=True),
            error_logits=error_gradient,
            confusion_logits=confusion_gradient,
        )

    def _compute_joint_logits(self, params: NoiseParameters) -> Floats:
        """Return log P(candidate, observed labels | article), before normalisation."""
        set_weights = np.r_[np.logaddexp(params.set_logits, params.base_logit), params.base_logit]
        logits: Floats = self._candidates.sum_over_topics(self._compute_topic_logits(params))
        logits += set_weights[self._set_indices]
        logits += self._transitions.compute_log_probabilities(
            params.error_logits, params.confusion_logits
        )
        return logits

    def _compute_topic_logits(self, params: NoiseParameters) -> Floats:
        """Return, for each article, what each topic adds to the logit of a set that contains it."""
        shared = self._scores @ params.model_weights
        logits: Floats = shared + self._mean_scores * params.topic_slopes + params.topic_biases
        return logits

    def _unflatten(self, flat_params: Floats) -> NoiseParameters:
        parts = zip(np.split(flat_params, np.cumsum(self._sizes)[:-1]), self._initial, strict=True)
        return NoiseParameters(*(part.reshape(initial.shape) for part, initial in parts))


def _compute_softmax(logits: Floats) -> tuple[float, Floats]:
    """Return the sum of the rows' log-normalisers, and the softmax of each row."""
    log_normalisers = logsumexp(logits, 1, keepdims=True)
    return log_normalisers.sum(), np.exp(logits - log_normalisers)

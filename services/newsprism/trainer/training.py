"""Training a model from labelled articles."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from msgspec.structs import replace

from newsprism.core.arrays import Floats
from newsprism.core.events import compute_digest
from newsprism.encoding.base import Encoder
from newsprism.errors import NewsprismError
from newsprism.intake import normalize_label
from newsprism.models.exemplars import Example, hash_examples
from newsprism.models.gate import HEADLINE_LENGTH, get_text_length
from newsprism.models.keywords import Keywords
from newsprism.models.model import Model
from newsprism.models.scorers import Projection, Stacker
from newsprism.models.summary import Summary
from newsprism.settings import Settings
from newsprism.trainer.background import find_on_topic_rows, fit_projection, load_background
from newsprism.trainer.calibration import (
    MAX_FRR_BY_COVERAGE,
    compute_held_out_evidence,
    fit_thresholds,
    measure_headline_ratio,
)
from newsprism.trainer.examples import (
    Files,
    LabelledArticle,
    deduplicate_examples,
    embed_examples,
    normalize_labels,
    read_keywords,
    read_topic_names,
)
from newsprism.trainer.herding import EXEMPLARS_PER_TOPIC, select_exemplars, select_negatives
from newsprism.trainer.least_squares import apply_language_fallback
from newsprism.trainer.metrics import Predictions
from newsprism.trainer.recipe import Recipe
from newsprism.trainer.selection import ModelSelector
from newsprism.trainer.training_set import Role, TrainingSet

MAX_KNOWN_TOPICS = 500
MULTI_LABEL_FRACTION = 0.02  # With more multi-label examples than this, the model is multi-label.
MAX_HEADLINE_ROWS = 400  # full articles whose headline is also embedded alone
MIN_VALIDATION_SIZE = 10


def fit_model(
    examples: Sequence[Example],
    encoder: Encoder,
    settings: Settings,
    recipe: Recipe | None = None,
    exemplars: int = EXEMPLARS_PER_TOPIC,
) -> Model:
    """Train the gate and the classifier. Without a search, the result is deterministic."""
    recipe = recipe or Recipe()
    examples = deduplicate_examples(normalize_labels(examples, ()))
    topics = collect_topics([example.labels for example in examples], ())
    data, projection, coverage = _build_training_set(examples, topics, encoder, settings)
    counts, weights = data.user_targets.sum(axis=0), np.ones(len(data))
    multi_label_count = (data.user_targets.sum(axis=1) > 1).sum()
    exclusive = bool(multi_label_count <= MULTI_LABEL_FRACTION * counts.sum())

    selector = ModelSelector(data, exclusive, recipe)
    best = selector.select_candidate()
    scores = apply_language_fallback(best.held_out, best.scorers, data)
    accuracy, macro_f1 = compute_validation_metrics(best.stacker, data, scores, counts, weights)
    tuning = vars(best.hyperparameters) | (vars(best.config) if best.config else {})
    hashes = hash_examples(examples)
    summary = Summary(
        version=compute_digest(hashes.tobytes(), encoder.profile.fingerprint, tuning, recipe),
        parent=None,
        created_at=datetime.now(UTC).replace(microsecond=0),
        change=f"trained on {len(examples):,} examples",
        topics=dict(zip(topics, counts.astype(int).tolist(), strict=True)),
        accuracy=accuracy,
        macro_f1=macro_f1,
        head=best.name,
        tuning=tuning,
        gate=recipe.gate,
        encoder=encoder.profile.name,
        fingerprint=encoder.profile.fingerprint,
        token_budget=settings.token_budget,
        key_sentences=settings.key_sentences,
    )
    background = data.vectors[data.roles == Role.BACKGROUND]
    evidence = compute_held_out_evidence(data, scores, background)
    headline_ratio = measure_headline_ratio(data, evidence)
    max_frr = float(np.interp(coverage, *MAX_FRR_BY_COVERAGE))
    model = Model(
        summary=summary,
        projection=projection,
        scorers=best.scorers,
        head=selector.fit_head(best),
        stacker=best.stacker,
        thresholds=fit_thresholds(data, evidence, counts, weights, headline_ratio, max_frr),
        negatives=select_negatives(data, background, previous=background[:0]),
        exemplars=select_exemplars(data, best.held_out, best.scorers, counts, exemplars, hashes),
    )
    if recipe.gate == "binary":
        from newsprism.trainer.networks import fit_binary_gate

        model = replace(model, binary_gate=fit_binary_gate(data, recipe.seed))
    if recipe.head == "bilstm":
        from newsprism.trainer.networks import add_bilstm

        model = add_bilstm(model, data, settings.device, recipe.seed)
    return model


def add_topic_metadata(model: Model, files: Files) -> Model:
    """Return `model` with the keywords and display names of the topics files among `files`."""
    model = add_keywords(model, read_keywords(files))
    return replace(model, summary=replace(model.summary, names=read_topic_names(files)))


def add_keywords(model: Model, keywords: Keywords) -> Model:
    """Return `model` with `keywords` replacing those of their topics, or `model` if unchanged."""
    ids = {normalize_label(topic): topic for topic in model.topics}
    merged = model.keywords | {
        ids[normalize_label(topic)]: by_language
        for topic, by_language in keywords.items()
        if normalize_label(topic) in ids
    }
    if merged == model.keywords:
        return model
    summary = replace(model.summary, version=compute_digest(model.summary.version, merged))
    return replace(model, summary=summary, keywords=merged)


def collect_topics(label_sets: Sequence[Sequence[str]], known_topics: Sequence[str]) -> list[str]:
    """Return `known_topics`, followed by the other labels of `label_sets` in sorted order."""
    topics = [*known_topics, *sorted(set[str]().union(*label_sets) - set(known_topics))]
    if not topics:
        raise NewsprismError("no example has a label, so there is no topic to train")
    if len(topics) > MAX_KNOWN_TOPICS:
        raise NewsprismError(
            f"the model would have {len(topics):,} topics, and the maximum is {MAX_KNOWN_TOPICS}; "
            "check which field is read as `labels`"
        )
    return topics


def compute_validation_metrics(
    stacker: Stacker, data: TrainingSet, scores: Floats, counts: Floats, weights: Floats
) -> tuple[float | None, float | None]:
    """Return accuracy and macro-F1 from cross-validated `scores`, or None for too few rows."""
    rows = data.get_validation_rows(counts)
    if len(rows) < MIN_VALIDATION_SIZE:
        return None, None
    metrics = Predictions.from_probabilities(
        stacker.predict_probabilities(scores[rows]), data.targets[rows], stacker.exclusive
    ).compute_metrics(weights[rows])
    return metrics["accuracy"], metrics["macro_f1"]


def _build_training_set(
    examples: list[Example], topics: list[str], encoder: Encoder, settings: Settings
) -> tuple[TrainingSet, Projection, float]:
    """Combine `examples`, the background texts outside `topics`, and a sample of headlines.

    Also return the projection, and the fraction of the background that `topics` cover.
    """
    corpus = load_background(encoder, settings.cache)
    projection = fit_projection(corpus, encoder.profile.centre)
    user_data = TrainingSet.from_examples(examples, topics, projection, Role.USER)
    negatives = [Example(example.item, ()) for example in corpus]
    background = TrainingSet.from_examples(negatives, topics, projection, Role.BACKGROUND)
    is_on_topic = find_on_topic_rows(background, user_data, range(len(topics)))
    is_on_topic |= np.isin([example.labels[0] for example in corpus], topics)
    headlines = _sample_headlines(examples, encoder, settings)
    data = user_data + background[~is_on_topic]
    data += TrainingSet.from_examples(headlines, topics, projection, Role.HEADLINE)
    counts = user_data.user_targets.sum(axis=0)
    return data.balance_classes(counts), projection, float(is_on_topic.mean())


def _sample_headlines(
    examples: list[Example], encoder: Encoder, settings: Settings
) -> list[Example]:
    """Return a sample of titles or opening words alone, if most `examples` are full texts."""
    labelled = [example for example in examples if example.labels]
    long = [example for example in labelled if get_text_length(example.item) > HEADLINE_LENGTH]
    if 2 * len(long) < len(labelled):
        return []
    rows = []
    for example in long[:: 1 + len(long) // MAX_HEADLINE_ROWS]:
        title = example.item.article.title or example.headline[: HEADLINE_LENGTH // 2]
        article = replace(example.item.article, title=title, body="")
        rows.append(LabelledArticle(article, example.labels))
    return embed_examples(rows, encoder, settings)

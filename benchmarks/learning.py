"""Incremental learning against joint training, topic promotion, and beats."""

import tempfile
import time
import tomllib
from collections import Counter
from dataclasses import replace
from functools import partial
from statistics import harmonic_mean

import numpy as np

from benchmarks.accuracy import SETTINGS, Benchmark, print_figures
from benchmarks.corpus import create_parser
from newsprism.encoding.articles import stack_vectors
from newsprism.models import Example, ModelRepository
from newsprism.models.exemplars import build_target_matrix
from newsprism.models.heads import softmax
from newsprism.models.questions import select_questions
from newsprism.trainer import herding, learning, training
from newsprism.trainer.beats import BeatDraft, fit_beat
from newsprism.trainer.metrics import Predictions
from newsprism.trainer.recipe import Recipe
from newsprism.trainer.starter import get_topics_path

SIZES = (5, 10, 20, 40, 70, 140)
ORDER_COUNT = 3  # random orders of the topics


def compute_accuracy(model, test):
    probabilities = model.predict_probabilities([example.item for example in test])
    return float(
        Predictions.from_probabilities(
            probabilities,
            build_target_matrix([example.labels for example in test], model.topics),
            True,
        ).is_correct.mean()
    )


def split_increments(train, seed):
    """Return the examples of the first two topics together, then of each other topic."""
    topics = np.random.default_rng(seed).permutation(
        sorted({example.labels[0] for example in train})
    )
    first, second, *rest = (
        [example for example in train if example.labels[0] == topic] for topic in topics
    )
    return [first + second, *rest]


def learn_incrementally(benchmark, test, steps, exemplars=herding.EXEMPLARS_PER_TOPIC):
    model = training.fit_model(
        steps[0], benchmark.encoder, SETTINGS, Recipe(head="linear"), exemplars
    )
    for step in steps[1:]:
        model = learning.update_model(model, step, force=True, exemplars=exemplars)
    return compute_accuracy(model, test)


def retrain_on_central_examples(benchmark, test, steps):
    """Return the accuracy of retraining on each topic's 70 examples nearest its centroid."""
    kept = []
    for topic in {example.labels for step in steps[:-1] for example in step}:
        examples = [example for step in steps for example in step if example.labels == topic]
        vectors = stack_vectors([example.item for example in examples])
        kept += [
            examples[index]
            for index in np.argsort(-vectors @ vectors.mean(axis=0))[: herding.EXEMPLARS_PER_TOPIC]
        ]
    return compute_accuracy(
        benchmark.fit(sorted(kept, key=lambda example: example.labels) + steps[-1], head="linear"),
        test,
    )


def fine_tune_softmax(benchmark, test, steps):
    """Return the accuracy of a softmax layer fine-tuned on each increment without replay."""
    topics = sorted({example.labels[0] for step in steps for example in step})
    weights = np.zeros((benchmark.encoder.profile.dimensions, len(topics)))
    for step in steps:
        vectors = stack_vectors([example.item for example in step])
        targets = build_target_matrix([example.labels for example in step], topics)
        for _ in range(300):
            weights -= 10 * vectors.T @ (softmax(vectors @ weights) - targets) / len(step)
    best = (stack_vectors([example.item for example in test]) @ weights).argmax(axis=1)
    return float(
        np.mean(
            [topics[index] in example.labels for index, example in zip(best, test, strict=True)]
        )
    )


def measure_forgetting(benchmark):
    methods = {
        f"learn, {size} examples a topic": partial(learn_incrementally, exemplars=size)
        for size in SIZES
    }
    methods |= {
        "70 nearest the centroid, trained again": retrain_on_central_examples,
        "naive": fine_tune_softmax,
    }
    for name in ("bbc", "masakhanews"):
        train, test = benchmark.load_examples(name, "train"), benchmark.load_examples(name, "test")
        print_figures(
            f"{name}: all at once",
            accuracy=f"{(joint_accuracy := compute_accuracy(benchmark.get_model(name), test)):.4f}",
        )
        for method_name, run in methods.items():
            accuracies = [
                run(benchmark, test, split_increments(train, seed)) for seed in range(ORDER_COUNT)
            ]
            print_figures(
                f"{name}: {method_name}",
                accuracy=f"{np.mean(accuracies):.4f}",
                points_lost=f"{100 * (joint_accuracy - np.mean(accuracies)):.1f}",
                at_worst=f"{100 * (joint_accuracy - min(accuracies)):.1f}",
            )


def measure_promotion(benchmark):
    """Train the starter on a topic's first articles, and evaluate it on the rest."""
    starter = benchmark.fit_starter("europe")
    items = [example.item for example in benchmark.load_examples("slavic-topics", "all")]
    gold = np.array([item.article.meta["gold_topic"] for item in items])
    for topic, size in [(t, n) for t in ("ryanair", "asia_bibi", "brexit") for n in (10, 50, 200)]:
        rows = np.flatnonzero(gold == topic)
        if len(rows) < size + 50:
            continue
        with tempfile.TemporaryDirectory() as directory:
            ModelRepository(directory).add(starter)
            started = time.perf_counter()
            learning.learn_examples(
                ModelRepository(directory),
                [Example(items[index], (topic,)) for index in rows[:size]],
            )
            model = ModelRepository(directory).load_current()
            seconds = time.perf_counter() - started
        predicted = (model.compute_novelty(items) <= 0.5) & (
            model.predict_probabilities(items).argmax(axis=1) == len(starter.topics)
        )
        print_figures(
            f"{topic}, {size} articles",
            recall=float(predicted[rows[size:]].mean()),
            false_positive_rate=float(predicted[gold != topic].mean()),
            seconds=seconds,
        )


def measure_beats(benchmark):
    """Describe each of mixed-wire's largest topics, and answer 20 suggestions, five at a time."""
    items, sure, acceptable = benchmark.load_mixed_wire()
    stream = [item for item in items if item.article.id in sure]
    ids = [item.article.id for item in stream]
    tables = tomllib.loads(get_topics_path("europe").read_text("utf-8"))
    results = []
    for topic, _ in Counter(topic for id in ids for topic in sure[id]).most_common(4):
        expected, acceptable_mask = (
            np.array([topic in by_id[id] for id in ids]) for by_id in (sure, acceptable)
        )
        draft, queried = BeatDraft(tables[topic]["name"], tables[topic]["description"]), []
        for _ in range(4):
            beat = fit_beat(draft, stream, benchmark.encoder, SETTINGS)
            probabilities = beat.predict_probabilities(stream)
            queried += select_questions(stream, probabilities, draft.accepted, draft.rejected, 5)
            accepted = [stream[index] for index in queried if acceptable_mask[index]]
            rejected = [stream[index] for index in queried if not acceptable_mask[index]]
            draft = replace(draft, accepted=accepted, rejected=rejected)
        predicted = (
            fit_beat(draft, stream, benchmark.encoder, SETTINGS).predict_probabilities(stream) > 0.5
        )
        predicted[queried] = acceptable_mask[queried]
        unqueried = ~np.isin(np.arange(len(stream)), queried)
        results.append(
            [
                _compute_f1(predicted, expected, acceptable_mask),
                _compute_f1(predicted & unqueried, expected & unqueried, acceptable_mask),
            ]
        )
        print_figures(
            topic, articles=int(expected.sum()), accepted=len(accepted), f1=results[-1][0]
        )
    f1, f1_unqueried = np.mean(results, axis=0).tolist()
    print_figures("mean of the beats", f1=f1, f1_without_the_answered_articles=f1_unqueried)


def _compute_f1(predicted, expected, acceptable_mask):
    """Return the F1 of precision against `acceptable_mask` and recall against `expected`."""
    if not (predicted & expected).any():
        return 0.0
    return harmonic_mean(
        [float(acceptable_mask[predicted].mean()), float(predicted[expected].mean())]
    )


PARTS = {"promotion": measure_promotion, "beats": measure_beats, "forgetting": measure_forgetting}

if __name__ == "__main__":
    parser = create_parser(__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="by default all")
    options = parser.parse_args()
    benchmark = Benchmark(options)
    for name in options.part or PARTS:
        PARTS[name](benchmark)

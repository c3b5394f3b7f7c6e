"""The figures of docs/accuracy.md, all with the default settings unless a row says otherwise."""

import csv
import time
from dataclasses import replace
from functools import cache
from statistics import mean

import numpy as np
from msgspec import structs

from benchmarks.corpus import DiskCachedEncoder, create_parser, read_corpus_articles
from newsprism.encoding import load_encoder
from newsprism.encoding.articles import embed_articles
from newsprism.intake import get_labels
from newsprism.models.exemplars import build_target_matrix
from newsprism.models.scorers import EMBEDDING
from newsprism.settings import Settings
from newsprism.trainer.background import fit_section_classifier
from newsprism.trainer.evaluation import score_model
from newsprism.trainer.examples import LabelledArticle, embed_examples, read_keywords, read_topics
from newsprism.trainer.metrics import Predictions
from newsprism.trainer.recipe import Recipe
from newsprism.trainer.retraining import Retrainer
from newsprism.trainer.starter import get_topics_path
from newsprism.trainer.training import add_keywords, fit_model

SETTINGS = Settings()
FIRST_256 = replace(SETTINGS, key_sentences="lead", token_budget=256)
SETS = ("mm18x58", "bbc", "ag-news", "masakhanews", "reuters10")
# The topics of `general` that count as correct for each bbc label. Five topics have no label.
BBC_SECTIONS = {
    "business": ["economy, business and finance", "labour"],
    "entertainment": ["arts, culture, entertainment and media", "human interest",
                      "lifestyle and leisure"],
    "politics": ["politics and government", "conflict, war and peace", "crime, law and justice",
                 "education", "society"],
    "sport": ["sport"],
    "tech": ["science and technology"],
}  # fmt: skip
# The sections that count as correct for each `gold_section` of mixed-wire.
MIXED_WIRE_SECTIONS = {
    "business": BBC_SECTIONS["business"],
    "entertainment": BBC_SECTIONS["entertainment"],
    "politics": [*BBC_SECTIONS["politics"], "disaster, accident and emergency incident"],
    "technology": ["science and technology", "environment"],
    **{name: [name] for name in ("health", "sport", "religion")},
}


class Benchmark:
    """Loads data sets as examples, and trains models on them."""

    def __init__(self, options):
        self.data, self.encoder = options.data, DiskCachedEncoder(options.encoder)
        self.load_examples, self.get_model = cache(self._load_examples), cache(self._fit_model)

    def embed(self, rows, settings=SETTINGS):
        return embed_examples([LabelledArticle(*row) for row in rows], self.encoder, settings)

    def fit(self, examples, settings=SETTINGS, **recipe):
        return fit_model(examples, self.encoder, settings, Recipe(**recipe))

    def fit_starter(self, name):
        model = self.fit(self.embed(read_topics(get_topics_path(name))), head="linear")
        return add_keywords(model, read_keywords([get_topics_path(name)]))

    def load_mixed_wire(self):
        """Return its articles, and by id their sure and their acceptable topics of `europe`."""
        with (self.data / "mixed-wire" / "europe-topics.tsv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        sure = {row["id"]: {*row["sure"].split(",")} - {""} for row in rows}
        acceptable = {row["id"]: sure[row["id"]] | {*row["maybe"].split(",")} for row in rows}
        return (
            [example.item for example in self.load_examples("mixed-wire", "all")],
            sure,
            acceptable,
        )

    def embed_headlines(self, examples):
        return self.embed(
            (structs.replace(example.item.article, body=""), example.labels)
            for example in examples
            if example.item.article.title
        )

    def _load_examples(self, name, split, settings=SETTINGS, step=1):
        articles = read_corpus_articles(self.data, name, split)[::step]
        return self.embed(
            ((article, tuple(get_labels(article) or ())) for article in articles), settings
        )

    def _fit_model(self, name, **recipe):
        return self.fit(self.load_examples(name, "train"), **recipe)


def print_figures(name, **figures):
    cells = (
        f"{key} {value:.3f}" if isinstance(value, float) else f"{key} {value}"
        for key, value in figures.items()
    )
    print(f"{name:<48}", "  ".join(cells), flush=True)


def print_scores(name, model, test):
    scores = score_model(model, test, SETTINGS)
    print_figures(
        name,
        head=model.summary.head + "+bigrams" * model.summary.tuning["bigrams"],
        accuracy=f"{scores.accuracy:.4f} {scores.intervals['accuracy']}",
        macro_f1=scores.macro_f1,
        macro_f1_of_10_or_more=mean(topic.f1 for topic in scores.topics if topic.articles >= 10),
        micro_f1=f"{scores.micro_f1:.4f}",
        calibration_error=scores.calibration_error,
        kept=scores.gate.known_kept,
    )


def measure_classifier(benchmark):
    for name in SETS:
        print_scores(name, benchmark.get_model(name), benchmark.load_examples(name, "test"))
    english = benchmark.embed(
        (structs.replace(article, title=article.meta["title_en"], language="en"), example.labels)
        for example in benchmark.load_examples("mm18x58", "train")
        for article in [example.item.article]
    )
    print_scores(
        "mm18x58, trained on English",
        benchmark.fit(english),
        benchmark.load_examples("mm18x58", "test"),
    )


def measure_heads(benchmark):
    for head in ("linear", "neighbours", "network"):
        model, test = benchmark.get_model("bbc", head=head), benchmark.load_examples("bbc", "test")
        print_scores(f"bbc, --head {head}", model, test)
        if model.head:
            probabilities = model.head.classifier.compute_scores(
                model.projection.transform([example.item for example in test])
            )
            print_figures(
                f"bbc, the {head} head alone",
                accuracy=float(_compute_hits(model, test, probabilities).mean()),
            )


def measure_bilstm(benchmark):
    print_scores(
        "bbc, --head bilstm",
        benchmark.get_model("bbc", head="bilstm"),
        benchmark.load_examples("bbc", "test"),
    )


def measure_gate(benchmark, kind="combined"):
    """Leave each topic out of training in turn, and measure whether the gate judges it new."""
    for name in ("mm18x58", "bbc", "masakhanews"):
        train = benchmark.load_examples(name, "train")
        if (name, kind) == ("mm18x58", "binary"):
            train = train + benchmark.load_examples(name, "off-topic", step=4)
        base_model = benchmark.fit(train, head="linear", gate=kind)
        report = Retrainer(base_model, train, benchmark.encoder, SETTINGS).leave_topics_out(
            benchmark.load_examples(name, "test")
        )
        print_figures(f"{name}, {kind} gate, topics left out", **structs.asdict(report.mean))


def measure_binary_gate(benchmark):
    measure_gate(benchmark, "binary")


def measure_shift(benchmark):
    """Measure accuracy under distribution shift from the training examples."""
    for name in ("bbc", "masakhanews"):
        print_scores(
            f"{name}, headlines only",
            benchmark.get_model(name),
            benchmark.embed_headlines(benchmark.load_examples(name, "test")),
        )
    train, test = (
        benchmark.load_examples("masakhanews", "train"),
        benchmark.load_examples("masakhanews", "test"),
    )
    model = benchmark.fit([example for example in train if example.item.article.language == "en"])
    print_scores(
        "masakhanews, English to 9 other languages",
        model,
        [example for example in test if example.item.article.language != "en"],
    )
    _measure_on_slavic(benchmark, "mm18x58", benchmark.get_model("mm18x58"))


def measure_starters(benchmark):
    europe = benchmark.fit_starter("europe")
    print_scores("europe on mm18x58", europe, benchmark.load_examples("mm18x58", "test"))
    _measure_on_slavic(benchmark, "europe", europe)
    general, test = benchmark.fit_starter("general"), benchmark.load_examples("bbc", "test")
    section = {topic: name for name, topics in BBC_SECTIONS.items() for topic in topics}
    probabilities = general.predict_probabilities([example.item for example in test])
    mapped = [topic in section for topic in general.topics]
    for name, scores in [
        ("all 17 topics", probabilities),
        ("the 12 mapped topics", probabilities * mapped),
    ]:
        predicted = [section.get(general.topics[index]) for index in scores.argmax(axis=1)]
        correct = [best in example.labels for best, example in zip(predicted, test, strict=True)]
        print_figures(f"general on bbc, best of {name}", accuracy=float(np.mean(correct)))


def measure_labels(benchmark):
    """Measure the known-topic labels of `europe` on mixed-wire."""
    (items, sure, acceptable), europe = benchmark.load_mixed_wire(), benchmark.fit_starter("europe")
    for part, rows in split_untuned(items):
        rows = [item for item in rows if item.article.id in sure]
        known, best = (
            europe.compute_novelty(rows) <= 0.5,
            [ranked[0] for ranked in europe.predict_labels(rows)],
        )
        ids = [item.article.id for item in rows]
        correct = np.array(
            [label.id in acceptable[id] for id, label in zip(ids, best, strict=True)]
        )
        confident = known & (np.array([label.score for label in best]) >= 0.9)
        print_figures(
            f"europe on mixed-wire, {part}",
            known=int(known.sum()),
            precision=float(correct[known].mean()),
            recall=float((known & correct)[[bool(sure[id]) for id in ids]].mean()),
            scoring_90_or_more=int(confident.sum()),
            right_among_those=float(correct[confident].mean()),
        )


def measure_sections(benchmark):
    classifier = fit_section_classifier(benchmark.encoder, SETTINGS.cache)
    for part, rows in split_untuned(benchmark.load_mixed_wire()[0]):
        predicted = classifier.classify(rows)
        gold = [MIXED_WIRE_SECTIONS[item.article.meta["gold_section"]] for item in rows]
        print_figures(
            f"sections on mixed-wire, {part}",
            accuracy=mean(
                float(section.id in acceptable)
                for section, acceptable in zip(predicted, gold, strict=True)
            ),
            mean_score=mean(section.score for section in predicted),
        )


def measure_passages(benchmark):
    """Measure accuracy on bbc per passage method, and its paired difference from 256 tokens."""
    variants = {"first 256 tokens": FIRST_256, "key sentences": SETTINGS}
    variants |= {
        f"--key-sentences {method}": replace(SETTINGS, key_sentences=method)
        for method in ("lead", "yake")
    }
    baseline = None
    for name, settings in variants.items():
        model = benchmark.fit(benchmark.load_examples("bbc", "train", settings), settings)
        test = benchmark.load_examples("bbc", "test", settings)
        items = [example.item for example in test]
        hits = _compute_hits(model, test, model.predict_probabilities(items))
        baseline = hits if baseline is None else baseline
        differences = hits - baseline
        margin = 1.96 * differences.std(ddof=1) / len(differences) ** 0.5
        scores = model.scorers.compute_scores(items, model.projection.transform(items))
        embedding_accuracy = _compute_hits(model, test, scores[..., EMBEDDING]).mean()
        print_figures(
            name,
            accuracy=float(hits.mean()),
            difference=f"{differences.mean():+.4f} ± {margin:.4f}",
            vector_alone=float(embedding_accuracy),
        )


def measure_speed(benchmark):
    """Time key sentence selection and embedding, without a cache."""
    articles, seconds = read_corpus_articles(benchmark.data, "bbc", "test")[:200], {}
    variants = {"first 256 tokens": FIRST_256, "key sentences": SETTINGS}
    for name, settings in (variants | {"YAKE": replace(SETTINGS, key_sentences="yake")}).items():
        encoder = load_encoder(Settings(encoder=benchmark.encoder.profile.name))
        encoder.encode(["Warming up"])
        started = time.perf_counter()
        embed_articles(articles, encoder, settings)
        seconds[name] = time.perf_counter() - started
        print_figures(
            name,
            ms_per_article=1000 * seconds[name] / len(articles),
            speed_up=seconds["first 256 tokens"] / seconds[name],
        )


def split_untuned(items):
    """Return all `items`, and those after the first third, on which the defaults were tuned."""
    return [("all", items), ("last two thirds", items[len(items) // 3 :])]


def _compute_hits(model, test, probabilities):
    return Predictions.from_probabilities(
        probabilities, build_target_matrix([example.labels for example in test], model.topics), True
    ).is_correct


def _measure_on_slavic(benchmark, name, model):
    items = [example.item for example in benchmark.load_examples("slavic-topics", "all")]
    for part, rows in split_untuned(items):
        gold = np.array([item.article.meta["gold_topic"] for item in rows])
        new = model.compute_novelty(rows) > 0.5
        predicted = ~new & (
            model.predict_probabilities(rows).argmax(axis=1)
            == model.topics.index("CoronavirusInfection")
        )
        covid = gold == "covid-19"
        print_figures(
            f"{name} on slavic-topics, {part}",
            covid_f1=float(2 * (predicted & covid).sum() / (predicted.sum() + covid.sum())),
            **{
                f"{topic}_new": float(new[gold == topic].mean())
                for topic in ("ryanair", "us_election_2020")
            },
        )


PARTS = {
    "labels": measure_labels,
    "sections": measure_sections,
    "classifier": measure_classifier,
    "starters": measure_starters,
    "gate": measure_gate,
    "binary_gate": measure_binary_gate,
    "shift": measure_shift,
    "heads": measure_heads,
    "passages": measure_passages,
    "speed": measure_speed,
    "bilstm": measure_bilstm,
}

if __name__ == "__main__":
    parser = create_parser(__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="by default all but bilstm")
    options = parser.parse_args()
    benchmark = Benchmark(options)
    for name in options.part or [name for name in PARTS if name != "bilstm"]:
        PARTS[name](benchmark)

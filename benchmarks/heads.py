"""The accuracy of the entity head and the tone head on the test sets, and their cost in speed.

python -m benchmarks.heads --data DATA --part accuracy
python -m benchmarks.heads --data DATA --part cost    # requires an idle machine
"""

import random
from statistics import median

from msgspec.structs import replace

from benchmarks.corpus import create_parser, read_corpus_articles
from benchmarks.timing import format_median_and_range, measure_rate
from newsprism.app.runners.embedded import BATCH_SIZE, Pipeline
from newsprism.app.wiring import create_wiring
from newsprism.encoding.articles import embed_articles
from newsprism.encoding.cache import Build
from newsprism.encoding.heads import find_heads
from newsprism.encoding.loading import count_workers, load_profile
from newsprism.encoding.memoized import MemoizedEncoder
from newsprism.encoding.onnx_encoder import OnnxEncoder, get_token_offsets
from newsprism.encoding.runtime import list_precisions
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings
from newsprism.trainer.heads.entities import compute_span_f1
from newsprism.trainer.heads.examples import Span, read_entity_examples, read_tone_examples
from newsprism.trainer.heads.states import EncodedExample, find_span_tokens
from newsprism.trainer.heads.tone import compute_tone_metrics

WARM_UP_COUNT = 16  # articles


def open_encoder(settings, with_heads):
    build, precision = Build.from_settings(settings), list_precisions(settings)[0]
    build.ensure_built(precision)
    heads = find_heads(load_profile(settings).fingerprint, settings.heads)
    graph = build.ensure_extended(precision, heads) if with_heads else None
    return OnnxEncoder(build, precision, settings.device, count_workers(settings), graph)


def print_entity_accuracy(encoder, path):
    examples = read_entity_examples(path)
    predictions = [
        [Span(mention.start, mention.end, mention.type) for mention in mentions]
        for mentions in encoder.tag_mentions([example.text for example in examples])
    ]
    scores = compute_span_f1(examples, predictions)
    print_table(["language", "span F1"], [(name, f"{f1:.3f}") for name, f1 in scores.items()])


def print_tone_accuracy(encoder, path):
    """Score the tone towards each given target, whether or not the entity head tags it."""
    examples, encoded, logits = read_tone_examples(path), [], []
    for run, (_, _, tone_logits) in encoder.run_graph([example.text for example in examples]):
        logits += list(tone_logits)
        for row, encoding in zip(*run, strict=True):
            offsets = get_token_offsets(examples[row].text, encoding)
            span_tokens = find_span_tokens(examples[row], offsets)
            encoded.append(EncodedExample(examples[row], offsets, None, span_tokens))
    for dataset, metrics in compute_tone_metrics(encoded, logits).items():
        print(f"{dataset}: {metrics}")


def measure_embedder_rate(settings, encoder, articles):
    return measure_rate(lambda batch: embed_articles(batch, encoder, settings), articles)


def measure_pipeline_rate(settings, encoder, articles):
    with create_wiring(settings) as wiring:
        wiring.encoder = MemoizedEncoder(encoder)
        pipeline = Pipeline(wiring)

        def label_articles(items):
            batches = (items[i : i + BATCH_SIZE] for i in range(0, len(items), BATCH_SIZE))
            list(pipeline.stream(batches))

        label_articles(articles[:WARM_UP_COUNT])
        return measure_rate(label_articles, articles[WARM_UP_COUNT:])


def print_cost(settings, articles, round_count):
    """Alternate runs without and with heads. The pipeline's cost includes its use of mentions."""
    encoders = [open_encoder(settings, with_heads) for with_heads in (False, True)]
    for encoder in encoders:
        measure_pipeline_rate(settings, encoder, articles[: 2 * WARM_UP_COUNT])  # loads lazy parts
    rows = []
    for name, measure in [("embedder", measure_embedder_rate), ("pipeline", measure_pipeline_rate)]:
        rounds = [[measure(settings, e, articles) for e in encoders] for _ in range(round_count)]
        costs = [100 * (1 - tagged / plain) for plain, tagged in rounds]
        rates = (round(median(column)) for column in zip(*rounds, strict=True))
        rows.append((name, *rates, format_median_and_range(costs)))
    print_table(["", "articles/s", "with heads", "cost, %"], rows)


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--part", choices=["accuracy", "cost"], required=True)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--articles", type=int, default=800, help="articles per timed run")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    settings = Settings(encoder=options.encoder, device=options.device)
    if options.part == "accuracy":
        encoder = open_encoder(settings, with_heads=True)
        print_entity_accuracy(encoder, options.data / "entities" / "test.jsonl.gz")
        print_tone_accuracy(encoder, options.data / "tone" / "test.jsonl.gz")
    else:
        day = read_corpus_articles(options.data, "world-days", "nov-10")
        sample = random.Random(0).sample(day, options.articles + WARM_UP_COUNT)
        print_cost(settings, [replace(article, meta={}) for article in sample], options.rounds)


if __name__ == "__main__":
    main()

"""Encoder throughput and accuracy on a GPU, against sentence-transformers in float16.

    python -m benchmarks.gpu --data DATA [--encoder DIRECTORY]

It needs `make install-gpu`. Both are timed from strings to unit vectors in the host's memory.
"""

from functools import partial
from statistics import median

import torch

from benchmarks import workloads
from benchmarks.corpus import create_parser
from benchmarks.timing import format_median_and_range, measure_rate
from newsprism.encoding import load_encoder
from newsprism.encoding.reference import load_reference
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings

BATCH_SIZES = [64, 128, 256, 512, 1024]  # The peer runs at the best of these.
ROUND_COUNT = 5
HEADLINE_COUNT = 16_384


def measure_batched_rate(encode, texts, call_size):
    def encode_batches(texts):
        for start in range(0, len(texts), call_size):
            encode(texts[start : start + call_size])

    return measure_rate(encode_batches, texts)


def compare_rates(settings, peer, texts, call_size):
    """Return newsprism's rate, the peer's and their ratio, with an empty cache in each round."""
    peers = [partial(peer, batch_size=size) for size in BATCH_SIZES]
    measure_batched_rate(peers[-1], texts, call_size)
    best = max(peers, key=lambda encode: measure_batched_rate(encode, texts, call_size))
    rounds = []
    for _ in range(ROUND_COUNT):
        encode = load_encoder(settings).encode
        measure_batched_rate(encode, [f"{text} ." for text in texts], call_size)  # warm-up
        rounds.append(
            (
                measure_batched_rate(encode, texts, call_size),
                measure_batched_rate(best, texts, call_size),
            )
        )
    medians = (round(median(rates)) for rates in zip(*rounds, strict=True))
    return *medians, format_median_and_range([rate / peer_rate for rate, peer_rate in rounds])


def main():
    options = create_parser(__doc__).parse_args()
    settings = Settings(encoder=options.encoder, device="cuda")
    encoder, headlines = load_encoder(settings), workloads.load_headlines(options.data)
    latin = workloads.group_by_script(headlines, HEADLINE_COUNT)["Latin"]
    full = [
        f"{article['title']}\n{article['body']}"
        for article in workloads.load_full_articles(options.data)
    ]
    model = load_reference(encoder.profile.name, "cuda")
    peer = partial(model.encode, normalize_embeddings=True)

    sample = headlines[:2000] + full[:200]
    cosines = (encoder.encode(sample) * peer(sample)).sum(axis=1)
    print(f"{torch.cuda.get_device_name()}, {encoder.provider}")
    print(f"Cosine to float32: {cosines.mean():.6f}, at worst {cosines.min():.6f}\n")

    model.half()
    cases = {
        "Latin headlines, in one call": (latin, HEADLINE_COUNT),
        "Latin headlines, 1,024 a call": (latin, 1024),
        "Latin headlines, one a call": (latin[:200], 1),
        "58 languages, in one call": (headlines[:HEADLINE_COUNT], HEADLINE_COUNT),
        "full articles, at the model's length": (full, len(full)),
    }
    rows = [(name, *compare_rates(settings, peer, *case)) for name, case in cases.items()]
    print_table(["texts", "texts/s", "peer", "ratio"], rows)


if __name__ == "__main__":
    main()

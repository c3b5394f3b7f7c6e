"""Model-written headlines: 16 on each of three topics, and two on a rare fourth topic."""

from itertools import product

import pytest

PHRASES = {
    "sport": (
        ["The football champions", "The tennis star", "Our rugby team", "The basketball coach"],
        ["won the final", "lost the match", "celebrated a cup victory", "joined the league"],
    ),
    "weather": (
        ["Heavy rain", "A snow storm", "Freezing wind", "Thick fog"],
        ["is forecast tonight", "sweeps the coast", "brings a cold weekend", "hits the north"],
    ),
    "economy": (
        ["The central bank", "The stock market", "An investment fund", "The finance ministry"],
        ["fears inflation", "expects higher interest rates", "sells bonds", "reports profits"],
    ),
}
RARE_TITLES = ["Astronomers find a distant galaxy", "A probe lands on the moon"]


@pytest.fixture
def records():
    titles = [
        (" ".join(words), topic) for topic, parts in PHRASES.items() for words in product(*parts)
    ]
    titles += [(title, "space") for title in RARE_TITLES]
    return [
        {"id": f"a{number}", "title": title, "language": "en", "labels": [topic]}
        for number, (title, topic) in enumerate(titles)
    ]

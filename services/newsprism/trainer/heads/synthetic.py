"""Training examples generated from model-written headline templates and lists of names.

In a file of `templates/`, a line `symbol = a|b` defines a symbol, and any other line is a
template. `{symbol}` expands to a random alternative. The symbols of `ENTITY_TYPES` also mark a
name, whose tone is neutral unless a sign follows, as in `{P-}` and `{O+}`.
"""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from newsprism.trainer.heads.examples import Example, Span, convert_to_title_case

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
ENTITY_TYPES = {
    **dict.fromkeys("PQ", "person"),
    **dict.fromkeys("OBIJ", "organization"),
    **dict.fromkeys("LCHMUV", "location"),
}
TONES = {"-": "negative", "": "neutral", "+": "positive"}
EXAMPLES_PER_TEMPLATE = 16
TWO_LINE_SHARE = 0.25  # A passage is often a headline and a sentence.
SLOT = re.compile(r"\{(\w+)([+-]?)\}")
DEFINITION = re.compile(r"(\w+) = (.*)")
# Templates have each Korean particle's form after a consonant. These are the forms after a vowel.
VOWEL_PARTICLES = {"은": "는", "이": "가", "을": "를", "과": "와", "으로": "로"}
PARTICLE = re.compile(f"^({'|'.join(VOWEL_PARTICLES)})(?= )")

Symbols = dict[str, list[str]]


def generate_examples() -> tuple[list[Example], list[Example]]:
    """Return the same texts labelled with entity types and with tones. The result is constant."""
    generator = random.Random(0)
    entity_examples, tone_examples = [], []
    for language, text, slots in _generate_texts(generator):
        if language == "en" and generator.random() < 0.5:
            text = convert_to_title_case(text, generator)
        types = [span._replace(label=ENTITY_TYPES[span.label[0]]) for span in slots]
        tones = [
            span._replace(label=TONES[span.label[1:]])
            for span in slots
            if ENTITY_TYPES[span.label[0]] != "location"
        ]
        entity_examples.append(Example(text, tuple(types), language))
        tone_examples.append(Example(text, tuple(tones), language))
    return entity_examples, tone_examples


def _generate_texts(generator: random.Random) -> Iterator[tuple[str, str, list[Span]]]:
    common_symbols, _ = _read_templates(TEMPLATE_DIRECTORY / "common.txt")
    for path in sorted(TEMPLATE_DIRECTORY.glob("*.txt")):
        symbols, templates = _read_templates(path)
        for template in templates * EXAMPLES_PER_TEMPLATE:
            if generator.random() < TWO_LINE_SHARE:
                template += "\n" + generator.choice(templates)
            yield path.stem, *_expand_template(template, common_symbols | symbols, generator)


def _read_templates(path: Path) -> tuple[Symbols, list[str]]:
    lines = path.read_text(encoding="utf-8").splitlines()
    definitions = filter(None, map(DEFINITION.fullmatch, lines))
    symbols = {match[1]: match[2].split("|") for match in definitions}
    return symbols, [line for line in lines if not DEFINITION.fullmatch(line)]


def _expand_template(
    template: str, symbols: Symbols, generator: random.Random
) -> tuple[str, list[Span]]:
    """Return the text and the spans of its names, labelled with their symbol and sign."""
    text, *parts = SLOT.split(template)
    spans = []
    for symbol, sign, literal in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        value, _ = _expand_template(generator.choice(symbols[symbol]), symbols, generator)
        if symbol in ENTITY_TYPES:
            spans.append(Span(len(text), len(text) + len(value), symbol + sign))
        text += value + _inflect_particle(value, literal)
    return text, spans


def _inflect_particle(word: str, following: str) -> str:
    """Return `following`, with its leading Korean particle in the form that `word` requires."""
    has_final_consonant = "가" <= word[-1:] <= "힣" and (ord(word[-1]) - ord("가")) % 28
    if has_final_consonant:
        return following
    return PARTICLE.sub(lambda match: VOWEL_PARTICLES[match[1]], following)

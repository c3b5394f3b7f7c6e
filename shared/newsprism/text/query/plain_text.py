"""Interpretation of a query without operators as a name, keywords or a semantic phrase."""

from itertools import groupby

from newsprism.text.index_terms import is_unspaced, split_words
from newsprism.text.query.syntax import About, And, Match, Node, TextPart, Words
from newsprism.text.words import tokenize_words

MAX_NAME_WORDS = 6  # words
# Text without spaces counts as one word up to this many letters, because a dictionary cuts an
# unknown name into several. A Chinese character counts as two letters.
MAX_UNSPACED_NAME_LENGTH = 14

PARTICLES = frozenset(
    """& al and ben bin da das de del della den der des di do dos du el et for ibn la le of the
    und van von y""".split()  # noqa: SIM905
)
# These words occur only in names, in scripts that have no capitals to indicate one.
_PATRONYMICS = frozenset("بن بنت ابن آل عبد أبو ابو בן".split())  # noqa: SIM905


def parse_plain_text(text: str) -> Node:
    chunks = text.split()
    if sum(map(_count_words, chunks)) <= 2 or is_name(chunks):
        return parse_words(text)
    return About(text)


def parse_words(text: str, match: Match = "forms", part: TextPart | None = None) -> Node:
    """Return a node for `text` in which the words of a name must be adjacent, and others not."""
    chunks = text.split()
    runs = [(capitalised, list(run)) for capitalised, run in groupby(chunks, _is_capitalised)]
    phrases = [
        phrase for capitalised, run in runs for phrase in ([" ".join(run)] if capitalised else run)
    ]
    phrases = [text] if is_name(chunks) else [phrase for phrase in phrases if split_words(phrase)]
    nodes = tuple(Words(phrase, match, part) for phrase in phrases)
    return And(nodes) if nodes[1:] else nodes[0]


def is_name(chunks: list[str]) -> bool:
    """Return whether `chunks` are capitalised, apart from particles such as "of" and "von"."""
    if 1 < len(chunks) <= 2 * sum(chunk in _PATRONYMICS for chunk in chunks) + 1:
        return True
    return (
        len(chunks) <= MAX_NAME_WORDS
        and _is_capitalised(chunks[-1])
        and not all(chunk.isdigit() or chunk in PARTICLES for chunk in chunks)
        and all(_is_capitalised(chunk) or chunk in PARTICLES for chunk in chunks)
        and not any(map(is_unspaced, split_words(" ".join(chunks))[MAX_NAME_WORDS:]))
    )


def _is_capitalised(chunk: str) -> bool:
    return chunk != chunk.lower() or chunk.isdigit()


def _count_words(chunk: str) -> int:
    letters = [word for word in split_words(chunk) if is_unspaced(word)]
    if sum(2 if letter >= "\u3000" else 1 for letter in letters) > MAX_UNSPACED_NAME_LENGTH:
        return len(tokenize_words(chunk))
    return int(any(map(str.isalnum, chunk)))

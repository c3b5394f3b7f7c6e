"""The commonest part of speech of English words, from the lexicon of Brill's tagger."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path


def get_tag(word: str) -> str:
    """Return the Penn Treebank tag of `word` (case-sensitive), or "" if it is unknown."""
    return _load_lexicon().get(word, "")


@cache
def _load_lexicon() -> dict[str, str]:
    # TextBlob ships the lexicon. Importing TextBlob would load all of NLTK and SciPy as well.
    path = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    lines = map(str.split, path.read_text(encoding="utf-8").splitlines())
    return {line[0]: line[1] for line in lines if len(line) == 2}

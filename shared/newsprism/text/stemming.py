"""The truncating stemmer, which needs no rules and so applies to any language."""

# Long enough to distinguish names, and short enough to drop most case endings. Stored terms and
# the hashed terms in model files depend on this value.
STEM_LENGTH = 5


def stem_word(word: str, length: int = STEM_LENGTH) -> str:
    """Return the stem of `word`: its first `length` characters."""
    return word[:length]

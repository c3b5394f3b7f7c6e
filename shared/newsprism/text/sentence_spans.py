"""The sentence around a position in a text."""

from newsprism.text.query.excerpts import MAX_SENTENCE_LENGTH, split_whole_sentences


def get_sentence_at(text: str, offset: int) -> str:
    """Return the sentence of `text` that contains `offset`, truncated around it if too long."""
    start = max(text.rfind("\n", 0, offset) + 1, offset - MAX_SENTENCE_LENGTH)
    line = text[start : offset + MAX_SENTENCE_LENGTH].partition("\n")[0]
    # Splitting changes only whitespace, so the other characters identify the sentence.
    remaining = len("".join(text[start:offset].split()))
    for sentence in split_whole_sentences(line):
        remaining -= len("".join(sentence.split()))
        if remaining < 0:
            return " ".join(sentence.split())
    return ""


def find_sentence_with(name: str, text: str, offset: int | None = 0) -> str:
    """Return the sentence of the first `name` from `offset` in `text`, or "" if there is none."""
    index = -1 if offset is None else text.find(name, offset)
    return get_sentence_at(text, index) if index >= 0 else ""

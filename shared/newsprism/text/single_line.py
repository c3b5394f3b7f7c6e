"""Normalisation of names and headlines for display on one line."""

from newsprism.text.cleaning import remove_control_characters, replace_surrogates


def to_single_line(text: str) -> str:
    """Return `text` with whitespace collapsed, and without control characters."""
    return " ".join(remove_control_characters(replace_surrogates(text)).split())

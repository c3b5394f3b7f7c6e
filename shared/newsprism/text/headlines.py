"""An article's title, body and headline, without URLs, publisher suffixes or repetition."""

import re

from newsprism.core.events import Article
from newsprism.text.publishers import is_proper_name, remove_publisher_suffix
from newsprism.text.words import fold_alphanumeric, split_sentences

MAX_HEADLINE_LENGTH = 200  # characters
MAX_REPETITION_EXCESS = 80  # A repeated title may be this many characters longer.

_URL = re.compile(r" ?(?:https?://|www\.)[!-~]+")
_WORDPRESS_FOOTER = re.compile(
    r"\s*The post .{1,300} (?:appeared first|first appeared) on .{1,80}$"
)


def extract_title(article: Article) -> str:
    """Return the title of `article` without URLs and the publisher's name."""
    return remove_publisher_suffix(remove_urls(article.title), article.source, article.url)


def extract_body(article: Article) -> str:
    """Return the body of `article` without URLs, or a first line that repeats the title."""
    body = remove_urls(article.body)
    if not body or not article.title:
        return body
    if " first " in body[-100:]:
        body = body[:-400] + _WORDPRESS_FOOTER.sub("", body[-400:])
    first_line, _, remainder = body.partition("\n")
    return remainder if _repeats_title(first_line, article) else body


def extract_headline(article: Article) -> str:
    """Return the title of `article`, or else its first sentence, truncated for display."""
    if not (text := extract_title(article)):
        text = next(iter(split_sentences(remove_urls(article.body[:1000]))), "")
    if len(text) <= MAX_HEADLINE_LENGTH:
        return text
    space_index = text.rfind(" ", MAX_HEADLINE_LENGTH - 30, MAX_HEADLINE_LENGTH)
    return text[: space_index if space_index > 0 else MAX_HEADLINE_LENGTH] + "…"


def remove_urls(text: str) -> str:
    """Return `text` without its URLs, or unchanged if it has nothing else."""
    has_url = "://" in text or "www." in text
    return (has_url and _URL.sub("", text).strip()) or text


def _repeats_title(line: str, article: Article) -> bool:
    """Return whether `line` is the title, possibly truncated or with the publisher's name."""
    if len(line) > len(article.title) + MAX_REPETITION_EXCESS:
        return False
    suffix = line.removeprefix(f"{article.title} ")
    if len(suffix) < len(article.title) < len(line) and is_proper_name(suffix):
        return True
    folded_line, title = fold_alphanumeric(line), fold_alphanumeric(article.title)
    is_long_enough = 2 * len(folded_line) >= len(fold_alphanumeric(extract_title(article)))
    is_title = title.startswith(folded_line) and is_long_enough
    return is_title or folded_line == title + fold_alphanumeric(article.source or "")

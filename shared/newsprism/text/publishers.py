"""Parsing of publisher names in source fields, feed titles and article titles.

The three parsers have their own separators and section names. Publisher ids, article keys and
embeddings depend on their results, so changing a pattern changes stored data.
"""

import re
from functools import lru_cache

from anyascii import anyascii

from newsprism.text.sites import extract_host, extract_site
from newsprism.text.words import fold_alphanumeric, tokenize_words

UNKNOWN_PUBLISHER = "(unknown)"
MAX_FEED_TITLE_LENGTH = 500  # characters
MAX_NAME_WORDS, MAX_NAME_LENGTH = 6, 50
MAX_TITLE_SUFFIXES = 3  # "Dam fails | World news | The Daily X" has two.

_SOURCE_SEPARATOR = re.compile(r"\s[-–—]\s|[:|/>»(]")
_SECTIONS = """all articles atom blog breaking business com culture economy entertainment feed
headlines health home international latest local markets news online opinion politics rss science
sport sports stories tech technology top travel uk us world"""
_SOURCE_SECTIONS = frozenset(_SECTIONS.split())
# These words alone identify no publisher: the Daily News is not the Daily Sport.
_GENERIC_WORDS = frozenset({"daily", "evening", "morning", "national", "sunday", "weekly"})

_FEED_SEPARATOR = re.compile(r"\s+[-–—|:>»·•/]+\s+|:\s+|\s*｜\s*")
# Phrases that describe a feed, and are not part of an adjacent publisher name.
_FEED_PHRASES = (
    r"(?:latest|top|breaking|all|recent|newest) (?:news|stories|articles|headlines|posts|updates)"
    r"|(?:(?:rss|atom|news|main|full) ?)?feeds?|rss(?: ?2\.0)?|atom|headlines|articles|latest"
    r"|home ?page|front ?page|(?:à la|a la) une|(?:derniers|tous les) articles|flux|schlagzeilen"
    r"|(?:aktuelle|alle) (?:nachrichten|meldungen|artikel)|[úu]ltimas not[ií]cias|portada"
    r"|ultime notizie|последние новости"
)
_FEED_PREFIX = re.compile(
    rf"^(?:(?:{_FEED_PHRASES}) (?:from|for|of|on|de|von) |rss (?:feed )?)", re.I
)
_FEED_SUFFIX = re.compile(rf"(?:(?:^|,? )\(?(?:{_FEED_PHRASES})\)?){{1,4}}$", re.IGNORECASE)
_FEED_SECTION = re.compile(
    r"(?:(?:world|international|national|local|business|sports?|politics|technology|tech|science"
    r"|health|culture|opinion|economy|home|europe|asia|africa|uk|us)(?: news)?|news)",
    re.IGNORECASE,
)

_TITLE_SUFFIX = re.compile(
    r"(.*\S)(\s(?:[-–—|»·•]|::|--)\s|\s?[｜_]\s|\s?｜|_(?=[^\0-\u2e7f]))(\S.*)"
)
_AGENCY_SUFFIX = re.compile(r" \((?:AFP|AP|dpa|Reuters|[\w.]+\.com)\)$")
_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,6}")
_MASTHEAD = re.compile(
    r"\b(?:News|Times|Post|Daily|Herald|Tribune|Journal|Gazette|Echo|Chronicle|Telegraph|Observer"
    r"|Courier|Guardian|Magazine|Online|Press|Radio|TV|Wire|Reuters|Bloomberg|AFP|BBC|CNN"
    r"|Zeitung|Nachrichten|Noticias|Notícias|Diario|Gazeta|Corriere|Новости)\b"
)


def identify_publisher(source: str | None, url: str | None) -> list[str]:
    """Return the publisher's normalised identifiers: its site if known, then its names."""
    named_site = extract_site(source)
    site = extract_site(url) or named_site
    name = _normalize_source(source) if source and not named_site else ""
    identifiers = filter(None, (site, name, fold_alphanumeric(site.partition(".")[0])))
    return list(dict.fromkeys(identifiers)) or [UNKNOWN_PUBLISHER]


def parse_feed_publisher(title: str, site_url: str) -> str:
    """Return the publisher in a feed's `title`: "The Guardian" for "World news | The Guardian".

    Return the host of `site_url` if `title` names no publisher, as with "Latest news".
    """
    host = extract_host(site_url).removeprefix("www.")
    labels = [_fold_ascii(label) for label in host.split(".")[:-1] if len(label) > 2][-2:]
    parts = _FEED_SEPARATOR.split(" ".join(title[:MAX_FEED_TITLE_LENGTH].split()))
    stripped = (_remove_feed_description(part, labels) for part in parts)
    names = [name for name in stripped if name and not _FEED_SECTION.fullmatch(name)]
    for name in names:
        folded = _fold_ascii(name)
        if len(folded) >= 3 and any(label in folded or folded in label for label in labels):
            return name
    return " - ".join(names) or host or title


@lru_cache(maxsize=1024)
def remove_publisher_suffix(title: str, source: str | None = None, url: str | None = None) -> str:
    """Return `title` without a publisher's name, as in "Dam fails after days of rain - Daily X".

    Keep any other text after a separator, because it is often part of the headline.
    """
    title = _AGENCY_SUFFIX.sub("", title)
    for _ in range(MAX_TITLE_SUFFIXES):
        if not (match := _TITLE_SUFFIX.fullmatch(title)):
            break
        prefix, separator, suffix = match.groups()
        is_masthead = len(prefix) > len(suffix) and _is_masthead(separator, suffix)
        if not (is_masthead or _matches_publisher(suffix, source, url)):
            break
        title = prefix
    return title


def is_proper_name(text: str) -> bool:
    """Return whether `text` is short and has no long lower-case word other than "news"."""
    words = text.split()
    is_prose = any(word.islower() and len(word) > 3 and word != "news" for word in words)
    return len(words) <= MAX_NAME_WORDS and len(text) <= MAX_NAME_LENGTH and not is_prose


@lru_cache(maxsize=16_384)
def _normalize_source(source: str) -> str:
    """Return `source` folded and without sections: "bbc" for "BBC News - World" and "BBC Sport".

    Only trailing words are sections, so "Business Times" differs from "The Times".
    """
    for part in _SOURCE_SEPARATOR.split(source.casefold()):
        words = tokenize_words(part.strip().removeprefix("the "))
        name = words.copy()
        while name and name[-1] in _SOURCE_SECTIONS:
            name.pop()
        if name:
            return fold_alphanumeric("".join(words if _GENERIC_WORDS.issuperset(name) else name))
    return fold_alphanumeric(source)


def _remove_feed_description(text: str, domain_labels: list[str]) -> str:
    domain_names = {label.removeprefix("the") for label in domain_labels}
    words = text.split()
    for word_count in range(len(words), 0, -1):
        name, suffix = " ".join(words[:word_count]), " ".join(words[word_count:])
        # If the name equals a domain label, any lower-case words after it are a description.
        is_domain_name = _fold_ascii(name).removeprefix("the") in domain_names
        if is_domain_name and (not suffix or (word_count > 1 and suffix.islower())):
            return name
    return _FEED_SUFFIX.sub("", _FEED_PREFIX.sub("", text))


def _matches_publisher(suffix: str, source: str | None, url: str | None) -> bool:
    name, source_name = (
        fold_alphanumeric(text.removeprefix("The ")) for text in (suffix, source or "")
    )
    known_names = [source_name, extract_site(url).partition(".")[0]]
    if name in filter(None, known_names):
        return True
    return is_proper_name(suffix) and any(
        min(len(name), len(known)) >= 3 and (name.startswith(known) or known.startswith(name))
        for known in known_names
    )


def _is_masthead(separator: str, suffix: str) -> bool:
    if _DOMAIN.fullmatch(suffix):
        return True
    is_bar = separator.strip() in "|｜_"
    return is_proper_name(suffix) and (is_bar or _MASTHEAD.search(suffix) is not None)


def _fold_ascii(text: str) -> str:
    return fold_alphanumeric(anyascii(text))

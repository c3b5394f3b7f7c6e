"""Removing credentials from URLs before they appear in errors, logs or pages."""

import logging
import re

_SCHEME = re.compile(r"(?:[a-z][a-z0-9+.-]*:){1,2}//", re.IGNORECASE)
_DELIMITER = re.compile(r"[/?#]")
_QUERY_OR_FRAGMENT = re.compile(r"([?#]).*", re.DOTALL)


def redact_url(text: str) -> str:
    """Return `text` without a URL's user information, query and fragment. A file name is kept.

    A password may contain unescaped delimiters, so it is taken to extend to the last `@`.
    """
    scheme, remainder = _split_scheme(text)
    if has_ambiguous_password(text):
        hidden, _, visible = remainder.rpartition("@")
        if _QUERY_OR_FRAGMENT.search(hidden):  # The last `@` may be inside a secret query.
            return f"{scheme}…"
        remainder = f"…@{visible}"
    elif scheme or _has_password(remainder):
        remainder = re.sub(r"^[^/?#]*@", "", remainder)
    else:
        return text
    return scheme + _QUERY_OR_FRAGMENT.sub(r"\1…", remainder)


def has_ambiguous_password(url: str) -> bool:
    """Return whether a parser may take part of a password in `url` for its host, port or path."""
    remainder = _split_scheme(url)[1]
    return _has_password(remainder) and _DELIMITER.search(remainder.rpartition("@")[0]) is not None


def redact_log_record(record: logging.LogRecord) -> bool:
    """Redact the arguments of `record` that are URLs with user information, as a log filter."""
    if isinstance(record.args, tuple):
        record.args = tuple(
            redact_url(str(argument)) if "@" in str(argument) else argument
            for argument in record.args
        )
    return True


def _split_scheme(text: str) -> tuple[str, str]:
    end = scheme.end() if (scheme := _SCHEME.match(text)) else 0
    return text[:end], text[end:]


def _has_password(remainder: str) -> bool:
    """Return whether a colon precedes the last `@`, and precedes any query or fragment."""
    return ":" in _QUERY_OR_FRAGMENT.sub("", remainder.rpartition("@")[0])


# At level INFO, httpx logs each request's URL with its password.
logging.getLogger("httpx").addFilter(redact_log_record)

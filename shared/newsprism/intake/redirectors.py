"""Links that search engines, social networks and mail filters wrap around an article's URL."""

import re
from urllib.parse import unquote

MAX_REDIRECTOR_DEPTH = 4

# Only these hosts and paths are redirectors: a publisher's own `url` parameter must stay.
_PARAMETERS_BY_REDIRECTOR = {
    r"google\.(?:com?\.)?[a-z]{2,3}/(?:news/)?url": "url|q",
    r"bing\.com/news/apiclick\.aspx": "url",
    r"duckduckgo\.com/l/?": "uddg",
    r"(?:facebook|messenger)\.com/l\.php": "u",
    r"l\.(?:instagram\.com|threads\.(?:net|com))/?": "u",
    r"linkedin\.com/(?:redir/redirect|safety/go)/?": "url",
    r"out\.reddit\.com/\w*": "url",
    r"safelinks\.protection\.outlook\.com/?": "url",
    r"youtube\.com/redirect": "q",
}
_REDIRECTOR = re.compile(
    r"https?://(?:[\w-]+\.){0,3}(?:"
    + "|".join(
        rf"{location}\?(?:[^&#]*&)*?(?:{names})=(https?(?::|%3A)[^&#]+)"
        for location, names in _PARAMETERS_BY_REDIRECTOR.items()
    )
    + ")",
    re.IGNORECASE,
)
_WEB_URL = re.compile(r"https?://[^\s/?#]+", re.IGNORECASE)


def unwrap_url(url: str) -> str:
    """Return the target of `url` if it is a known redirector's link, and otherwise `url`."""
    for _ in range(MAX_REDIRECTOR_DEPTH):
        if "?" not in url or not (match := _REDIRECTOR.match(url)):
            break
        target = unquote(match[match.lastindex or 0]).replace(" ", "%20")
        if not (_WEB_URL.match(target) and target.isprintable()):
            break
        url = target
    return url

"""Markup dialects. Each escapes article and user text, so that it renders as plain text."""

import html
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from urllib.parse import quote

from newsprism.rendering.alerts.documents import Block, Document, Line, Span, Style, make_line
from newsprism.settings.alerts import is_http_url
from newsprism.text.single_line import to_single_line

SEPARATOR = " · "  # Between the spans of a line.
MAX_URL_LENGTH = 2000  # A longer URL is not linked, so that every line fits in a chat message.

# Slack has no escape for its formatting characters, and Apprise turns `<at>` into a mention in
# Teams however it is escaped. In chats, they are replaced by homoglyphs.
_HOMOGLYPHS = str.maketrans("*_~`[]<>\\", "∗ˍ∼ˋ［］‹›⧵")

# A zero-width space after one of these prevents a chat from interpreting what follows.
_CHAT_TRIGGERS = re.compile(
    r"""  [@#](?=\S)                # a mention, a channel or a hashtag
        | \$(?=[A-Z])               # a cashtag in Telegram
        | (?<!\w)/(?=\w)            # a bot command in Telegram
        | (?<!\d):(?=\S) | :(?=[^\d\s])  # an emoji or a URL, but not a time of day
        | (?<=\w)\.(?=[^\W\d]{2})   # a bare domain
        | &(?=\#?\w+;)              # a character reference
        | \{(?=\{)                  # a date function in Teams
        | ^(?=[^\w\s"'“‘«(]|\d+[.)])  # a list, a heading or a rule
    """,
    re.VERBOSE,
)
_MARKDOWN_TRIGGERS = re.compile(
    r"[\\`*_\[\]<>#|~&$@]|(?<=www)\.|:(?=//)|^[-+=]|(?<=\d)[.)](?= |$)", re.IGNORECASE
)


def escape_chat(text: str) -> str:
    return _CHAT_TRIGGERS.sub("\\g<0>\u200b", text.translate(_HOMOGLYPHS))


def escape_markdown(text: str) -> str:
    return _MARKDOWN_TRIGGERS.sub(r"\\\g<0>", text)


def sanitize_url(url: str | None) -> str | None:
    """Return `url` with link delimiters percent-encoded, or None unless it is an HTTP(S) URL."""
    if not url or not is_http_url(url):
        return None
    encoded = re.sub(r"(&#?\w+);", r"\1%3B", quote(url, safe=":/?#!$&+,;=%"))
    return encoded if len(encoded) <= MAX_URL_LENGTH else None


@dataclass(frozen=True)
class Dialect:
    """The escaping rules, link template and line templates of one markup language."""

    escape: Callable[[str], str]
    link: str  # A format string with the fields `text` and `url`.
    styles: Mapping[Style, str]  # A missing style is rendered as plain text.
    escape_url: Callable[[str], str] = str
    line_break: str = "\n"
    block_break: str = "\n\n"

    def render(self, blocks: list[Block]) -> str:
        return self.block_break.join(
            self.line_break.join(self._render_lines(block)) for block in blocks
        )

    def split(self, blocks: list[Block], limit: int) -> list[str]:
        """Render `blocks` as parts of at most `limit` UTF-16 code units, split between lines."""
        parts: list[str] = []
        for block in blocks:
            text = self.render([block])
            pieces = [text] if _count_utf16_units(text) <= limit else self._render_lines(block)
            for index, piece in enumerate(pieces):
                separator = self.line_break if index else self.block_break
                if parts and _count_utf16_units(parts[-1] + separator + piece) <= limit:
                    parts[-1] += separator + piece
                else:
                    parts.append(piece)
        return parts

    def _render_lines(self, block: Block) -> list[str]:
        return [self._render_line(line) for line in block if line.spans]

    def _render_line(self, line: Line) -> str:
        return self.styles.get(line.style, "{}").format(
            SEPARATOR.join(map(self._render_span, line.spans))
        )

    def _render_span(self, span: Span) -> str:
        text, url = self.escape(to_single_line(span.text)), sanitize_url(span.url)
        return self.link.format(text=text, url=self.escape_url(url)) if url else text


MARKDOWN = Dialect(
    escape_markdown,
    "[{text}]({url})",
    {"title": "# {}", "heading": "## {}", "subheading": "### {}", "item": "- {}"},
    line_break="\n\n",
)

# Apprise converts this to Slack's own markup.
CHAT_MARKDOWN = Dialect(
    escape_chat,
    "[{text}]({url})",
    {"title": "**{}**", "heading": "**━━ {}**", "subheading": "**{}**", "item": "• {}"},
)
TEAMS = replace(CHAT_MARKDOWN, line_break="\n\n")  # CommonMark joins adjacent lines.
MATTERMOST = replace(
    CHAT_MARKDOWN,
    escape=lambda text: escape_chat(text).replace("$", r"\$"),  # Dollar signs enclose LaTeX.
    styles={**CHAT_MARKDOWN.styles, "title": "### {}", "heading": "#### {}"},
)
CHAT_HTML = Dialect(
    lambda text: html.escape(escape_chat(text), quote=False),
    '<a href="{url}">{text}</a>',
    {"title": "<b>{}</b>", "heading": "<b>━━ {}</b>", "subheading": "<b>{}</b>", "item": "• {}"},
    escape_url=html.escape,
    line_break="<br>",
    block_break="<br><br>",
)
CHAT_TEXT = Dialect(escape_chat, "{text} {url}", {"heading": "━━ {}", "item": "• {}"})


def _build_template(tag: str, style: str) -> str:
    return f'<{tag} dir="auto" style="{style}">{{}}</{tag}>'


# Styles are inline, because many mail clients strip style sheets.
HTML = Dialect(
    html.escape,
    '<a href="{url}" dir="auto" style="color:#1d4f91;text-decoration:none">{text}</a>',
    {
        "title": _build_template("h1", "margin:0;font:700 26px/1.25 Georgia,serif"),
        "heading": _build_template(
            "h2", "margin:32px 0 0;padding-top:8px;border-top:2px solid #1b1f24;font-size:20px"
        ),
        "subheading": _build_template("h3", "margin:20px 0 0;font:700 18px/1.3 Georgia,serif"),
        "facts": _build_template("p", "margin:2px 0;font-size:13px;color:#59636e"),
        "text": _build_template("p", "margin:6px 0"),
        "item": _build_template("p", "margin:2px 0;font-size:14px").format("• {}"),
    },
    escape_url=html.escape,
    block_break="\n",
)

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
</head>
<body style="margin:0;background:#fff;color:#1b1f24">
<div style="max-width:680px;margin:0 auto;padding:24px 16px;font:15px/1.5 system-ui,sans-serif">
{body}
</div>
</body>
</html>
"""


def prepend_title(document: Document) -> list[Block]:
    """Return the blocks of `document`, preceded by a title block."""
    return [[make_line("title", document.title)], *document.blocks]


def render_html(document: Document) -> str:
    """Return `document` as a self-contained HTML page, for a file or an email."""
    title = html.escape(to_single_line(document.title))
    return _PAGE.format(title=title, body=HTML.render(prepend_title(document)))


def render_markdown(document: Document) -> str:
    # A blank line between two items would make the list a loose one.
    return re.sub(r"(?m)^(- .*\n)\n(?=- )", r"\1", MARKDOWN.render(prepend_title(document))) + "\n"


def _count_utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2

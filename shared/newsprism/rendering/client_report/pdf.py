"""Conversion of self-contained HTML to PDF, with WeasyPrint."""

import io
import logging
import sys
import unicodedata
from contextlib import redirect_stdout
from threading import Lock

from newsprism.errors import NewsprismError

LIBRARY_PACKAGES = "libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"
FONT_PACKAGES = "fonts-noto-core fonts-noto-cjk"

_lock = Lock()  # WeasyPrint is not thread-safe, and its logger is global.


class PdfUnavailableError(NewsprismError):
    def __init__(self, cause: str, packages: str) -> None:
        super().__init__(
            f"cannot write a PDF: {cause}. Install it (on Debian or Ubuntu: apt-get install "
            f"{packages}), or use the HTML format"
        )


def convert_to_pdf(html: str) -> bytes:
    """Return `html` as a PDF, loading only `data:` URLs.

    Omit symbols that no font has, such as emoji. Raise `PdfUnavailableError` for such a letter.
    """
    with _lock:
        content, missing = _write_pdf(html)
        if letters := sorted(filter(str.isalpha, missing)):
            name = unicodedata.name(letters[0], "unnamed")
            cause = f"a font for U+{ord(letters[0]):04X} ({name}) is missing"
            raise PdfUnavailableError(cause, FONT_PACKAGES)
        if symbols := [ord(character) for character in missing if not character.isascii()]:
            content, _ = _write_pdf(html.translate(dict.fromkeys(symbols)))
        return content


def _write_pdf(html: str) -> tuple[bytes, set[str]]:
    """Return the PDF, and the characters that have no glyph in any font."""
    try:
        # A failing import prints advice to standard output, which may be the report's file.
        with redirect_stdout(io.StringIO() if "weasyprint" not in sys.modules else sys.stdout):
            from weasyprint import HTML
            from weasyprint.urls import URLFetcher
    except OSError as error:
        raise PdfUnavailableError("the Pango library is missing", LIBRARY_PACKAGES) from error
    missing: set[str] = set()

    def collect_missing_glyph(record: logging.LogRecord) -> bool:
        if str(record.msg).startswith(".notdef") and isinstance(record.args, tuple):
            missing.add(str(record.args[0]))
        return record.levelno >= logging.ERROR  # Warnings concern CSS that is for browsers.

    for name in ("weasyprint.progress", "fontTools"):
        logging.getLogger(name).setLevel(logging.ERROR)
    logger = logging.getLogger("weasyprint")
    logger.setLevel(logging.WARNING)
    logger.addFilter(collect_missing_glyph)
    try:
        document = HTML(string=html, url_fetcher=URLFetcher(allowed_protocols={"data"}))
        return document.write_pdf(), missing
    finally:
        logger.removeFilter(collect_missing_glyph)

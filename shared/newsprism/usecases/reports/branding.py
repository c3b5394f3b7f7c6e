"""What an analyst adds to a report: the client's name, a logo and a commentary."""

import io

from newsprism.core.access import require_permission
from newsprism.errors import InvalidInput
from newsprism.storage.database import Database
from newsprism.storage.queries.reader import Reader
from newsprism.storage.reports import Branding, read_branding, write_branding
from newsprism.text.single_line import to_single_line
from newsprism.usecases.changes import begin_change
from newsprism.usecases.watches import validate_name

MAX_COMMENTARY_LENGTH = 10_000
MAX_LOGO_BYTES, MAX_LOGO_PIXELS = 2 * 2**20, 25_000_000
LOGO_FORMATS = "PNG", "JPEG", "GIF", "WEBP"
LOGO_SIZE = 720, 240  # pixels: 300 per inch on the page


def get_branding(reader: Reader) -> Branding:
    require_permission("view")
    return read_branding(reader.connection, reader.project)


def update_branding(
    database: Database, client: str | None = None, logo: bytes | None = None
) -> Branding:
    """Change the heading of the project's reports. None keeps a value; an empty one removes it."""
    require_permission("edit")
    image = normalise_logo(logo) if logo else None
    with begin_change(database, "edit") as change:
        branding = read_branding(change.connection, change.project)
        if client is not None:
            branding.client = validate_name(client) or None
        if logo is not None:
            branding.logo = image
        write_branding(change.connection, change.project, branding)
        change.record("changed the heading of the reports")
    return branding


def normalise_logo(content: bytes) -> bytes:
    """Return the image in `content` as an upright PNG within `LOGO_SIZE`, without metadata."""
    from PIL import Image, ImageOps

    if len(content) > MAX_LOGO_BYTES:
        raise InvalidInput(f"logo must have at most {MAX_LOGO_BYTES >> 20} MiB")
    try:
        with Image.open(io.BytesIO(content), formats=LOGO_FORMATS) as source:
            if source.width * source.height > MAX_LOGO_PIXELS:
                raise Image.DecompressionBombError
            image = ImageOps.exif_transpose(source).convert("RGBA")
    except Image.DecompressionBombError:
        raise InvalidInput(f"logo must have at most {MAX_LOGO_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError):
        raise InvalidInput("logo must be an intact PNG, JPEG, GIF or WebP image") from None
    image.thumbnail(LOGO_SIZE)
    image.info.clear()
    image.save(output := io.BytesIO(), "PNG")
    return output.getvalue()


def validate_commentary(text: str) -> str:
    """Return `text` without control characters. Blank lines separate its paragraphs."""
    if len(text) > MAX_COMMENTARY_LENGTH:
        raise InvalidInput(
            f"commentary must have at most {MAX_COMMENTARY_LENGTH:,} characters, not {len(text):,}"
        )
    return "\n".join(map(to_single_line, text.splitlines())).strip()

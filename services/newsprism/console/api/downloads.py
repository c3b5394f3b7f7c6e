"""File download responses."""

from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import BinaryIO

from fastapi.responses import StreamingResponse

from newsprism.console.api.endpoints import build_attachment_header

MEDIA_TYPES = {
    "jsonl": "application/jsonl",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
BLOCK_SIZE = 2**16  # bytes


def create_download_response(
    name: str, format: str, write: Callable[[BinaryIO], None]
) -> StreamingResponse:
    """Call `write` on a temporary file before responding, so that a failure is an HTTP error."""

    def iter_blocks() -> Iterator[bytes]:
        with TemporaryFile() as file:
            write(file)
            file.seek(0)
            yield b""
            yield from iter(lambda: file.read(BLOCK_SIZE), b"")

    blocks = iter_blocks()
    next(blocks)
    headers = build_attachment_header(f"{name}.{format}")
    return StreamingResponse(blocks, headers=headers, media_type=MEDIA_TYPES[format])

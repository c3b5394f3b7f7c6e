"""Uploads of files, and their previews."""

from typing import Annotated

from fastapi import Depends, Query

from newsprism.console.api.endpoints import ANY_FILE, Endpoints, RawBody
from newsprism.console.parameters import Backend
from newsprism.console.permissions import requires
from newsprism.intake.preview import FilePreview
from newsprism.settings.intake import DateOrder
from newsprism.usecases import upload_options
from newsprism.usecases.upload_options import UploadOptions
from newsprism.usecases.uploads import MAX_NAME_LENGTH, Upload

api = Endpoints("Files")


async def _parse_options(
    field: Annotated[list[str] | None, Query(description="A mapping, such as title=Kop")] = None,
    date_order: Annotated[DateOrder | None, Query(description="How to read 01/02/2027")] = None,
    encoding: Annotated[str | None, Query(description="Such as cp1252")] = None,
) -> UploadOptions:
    return UploadOptions(tuple(field or ()), date_order, encoding)


Name = Annotated[str, Query(max_length=MAX_NAME_LENGTH, description="The file name")]
Options = Annotated[UploadOptions, Depends(_parse_options)]


@api("POST", "/uploads", requestBody=ANY_FILE)
@requires("administer")
def upload_file(
    backend: Backend, content: RawBody, options: Options, name: Name = "upload"
) -> Upload:
    """Label and store the articles of the file in the body, in the background."""
    return backend.uploads.submit_file(name, content, options)


@api("POST", "/uploads/preview", requestBody=ANY_FILE)
@requires("administer")
def preview_upload(
    backend: Backend, content: RawBody, options: Options, name: Name = "upload"
) -> FilePreview:
    """Return the columns, encoding, date order and first articles of the file in the body."""
    return upload_options.preview_upload(name, content, backend.settings, options)


@api("GET", "/uploads")
@requires("administer")
def list_uploads(backend: Backend) -> list[Upload]:
    """List the progress of the recent uploads, the latest first."""
    return backend.uploads.list_recent()

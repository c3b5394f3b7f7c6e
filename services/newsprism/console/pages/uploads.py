"""Uploading a file: its preview, in which the columns, date order and encoding are confirmed."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile

from newsprism.console.pages.responses import Text, Texts, redirect, render_page
from newsprism.console.parameters import Backend, Values
from newsprism.console.permissions import requires
from newsprism.settings.intake import DateOrder
from newsprism.usecases.upload_options import UploadOptions, find_missing_choice, preview_upload

router = APIRouter()

FIELD_LABELS = {
    "title": "Title", "body": "Body", "published_at": "Date", "time": "Time of day",
    "source": "Source", "url": "Link", "language": "Language", "country": "Country", "id": "Id",
}  # fmt: skip
ENCODING_LABELS = {
    "utf-8": "Unicode", "utf-16": "Unicode", "cp1252": "Western European",
    "cp1250": "Central European", "cp1251": "Cyrillic", "cp1253": "Greek", "cp1254": "Turkish",
    "cp1255": "Hebrew", "cp1256": "Arabic", "cp1257": "Baltic", "cp1258": "Vietnamese",
    "cp874": "Thai", "cp932": "Japanese", "cp949": "Korean", "gb18030": "Simplified Chinese",
    "big5hkscs": "Traditional Chinese", "mac-roman": "Western European, Mac",
}  # fmt: skip

OrderChoice = Literal[DateOrder, ""]


@router.post("/uploads")
@requires("administer")
def upload_file(
    backend: Backend, file: UploadFile, preview: Annotated[bool, Form()] = False
) -> Response:
    if preview:
        upload = backend.uploads.add_draft(file.filename, file.file.read())
        return redirect(f"/uploads/{upload.id}")
    backend.uploads.submit_file(file.filename, file.file.read())
    return redirect("/feeds")


@router.post("/uploads/sample")
@requires("administer")
def upload_sample(backend: Backend) -> Response:
    backend.uploads.submit_file("sample.jsonl", backend.dependencies.sample_path.read_bytes())
    return redirect("/")


@router.get("/uploads/{id}")
@requires("administer")
def show_preview(
    request: Request,
    backend: Backend,
    id: str,
    field: Annotated[Values, Query()] = None,
    date_order: OrderChoice = "",
    encoding: str = "",
) -> Response:
    upload, content = backend.uploads.get_draft(id)
    options = _parse_options(field or (), date_order, encoding)
    preview = preview_upload(upload.name, content, backend.settings, options)
    with backend.read() as reader:
        return render_page(
            request,
            reader,
            "upload.html",
            upload=upload,
            options=options,
            preview=preview,
            missing_choice=find_missing_choice(preview),
            field_labels=FIELD_LABELS,
            encoding_labels=ENCODING_LABELS,
        )


@router.post("/uploads/{id}")
@requires("administer")
def confirm_upload(
    backend: Backend,
    id: str,
    field: Texts = (),
    date_order: Annotated[OrderChoice, Form()] = "",
    encoding: Text = "",
) -> Response:
    backend.uploads.confirm_draft(id, _parse_options(field, date_order, encoding))
    return redirect("/feeds")


@router.post("/uploads/{id}/discard")
@requires("administer")
def discard_upload(backend: Backend, id: str) -> Response:
    backend.uploads.discard_draft(id)
    return redirect("/feeds")


def _parse_options(field: Sequence[str], date_order: OrderChoice, encoding: str) -> UploadOptions:
    """Return the options of the preview's form, in which an empty value means detection."""
    return UploadOptions(tuple(filter(None, field)), date_order or None, encoding or None)

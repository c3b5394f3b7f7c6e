"""Queueing files of articles for labelling, and tracking their progress."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice
from queue import Queue
from typing import Literal
from uuid import uuid4

import msgspec
from msgspec import Struct

from newsprism.core.events import Article, Labeled
from newsprism.errors import InvalidInput, NotFound
from newsprism.intake import Rejected, Skipped, read_upload
from newsprism.settings import Settings
from newsprism.storage import uploads as stored
from newsprism.storage.database import Database
from newsprism.text.cleaning import clean_line
from newsprism.usecases.changes import begin_change
from newsprism.usecases.upload_options import (
    DEFAULT_OPTIONS,
    UploadOptions,
    find_missing_choice,
    preview_upload,
)

log = logging.getLogger(__name__)

MAX_QUEUED_UPLOADS = 5  # Each is held in memory.
MAX_LISTED_UPLOADS = 10
MAX_LISTED_PROBLEMS = 5
MAX_NAME_LENGTH = 255
MAX_DRAFTS, DRAFT_LIFETIME = 5, 86_400  # files that await confirmation, and for how many seconds
DELETED_FILE_MESSAGE = "`newsprism forget` deleted the interrupted file: upload it again"

UploadStatus = Literal["draft", "waiting", "loading", "done", "failed"]
Item = Article | Rejected
Result = Labeled | Article | Rejected  # An article that was sent to Kafka is its own result.


class UploadQueueFullError(InvalidInput):
    def __init__(self, name: str) -> None:
        super().__init__(f"cannot queue {name!r}: {MAX_QUEUED_UPLOADS} files are already waiting")
        self.name = name


class DraftNotFoundError(NotFound):
    def __init__(self, id: str) -> None:
        super().__init__(f"no file awaits confirmation under the id {id!r}: upload it again")
        self.id = id


class Upload(Struct):
    """The progress of one uploaded file, or of the files on the console's command line."""

    name: str
    status: UploadStatus = "waiting"
    accepted: int = 0  # labelled and stored, or sent to Kafka
    rejected: int = 0
    skipped: int = 0  # placeholder rows without an article
    problems: list[str] = []  # the first reasons for rejections or for the failure
    id: str = ""  # empty for files on the command line
    resumed: bool = False  # after a restart

    @property
    def row_count(self) -> int:
        return self.accepted + self.rejected + self.skipped

    def count_results(self, results: Iterable[Result]) -> None:
        for result in results:
            if isinstance(result, Skipped):
                self.skipped += 1
            elif isinstance(result, Rejected):
                self.rejected += 1
                self.problems = [*self.problems, str(result)][:MAX_LISTED_PROBLEMS]
                log.warning("a record was rejected", extra={"reason": str(result)})
            else:
                self.accepted += 1


class UploadQueue:
    """A bounded, thread-safe queue of files. Its consumer takes them from `pending`.

    A file stays in the database until it has loaded, so that `resume` can continue it.
    """

    def __init__(self, settings: Settings, get_database: Callable[[], Database]) -> None:
        self.pending: Queue[tuple[Upload, Iterable[Item]]] = Queue()
        self._settings, self._get_database = settings, get_database
        self._recent: deque[Upload] = deque(maxlen=MAX_LISTED_UPLOADS)
        self._lock = threading.RLock()

    def submit_file(
        self, name: str | None, content: bytes, options: UploadOptions = DEFAULT_OPTIONS
    ) -> Upload:
        """Queue the articles in `content`, which is a file in any input format."""
        upload, settings = _create_upload(name, "waiting"), options.override(self._settings)
        with self._lock:
            self._check_capacity(upload.name)
            self._insert(upload, content, _encode(options))
            return self._enqueue(upload, read_upload(upload.name, content, settings))

    def submit_items(self, name: str, items: Iterable[Item]) -> Upload:
        """Queue `items`, which are read lazily. They are not stored for `resume`."""
        self._check_capacity(name)
        return self._enqueue(Upload(name), items)

    def add_draft(self, name: str | None, content: bytes) -> Upload:
        """Store a file that is loaded only after `confirm_draft`."""
        upload = _create_upload(name, "draft")
        self._insert(upload, content, None)
        return upload

    def get_draft(self, id: str) -> tuple[Upload, bytes]:
        with self._get_database().read() as connection:
            for row in stored.list_uploads(connection):
                is_match = (row.id, row.status) == (id, "draft")
                if is_match and (content := stored.find_content(connection, id)) is not None:
                    return msgspec.json.decode(row.progress, type=Upload), content
        raise DraftNotFoundError(id)

    def confirm_draft(self, id: str, options: UploadOptions) -> Upload:
        """Queue the draft `id`. Raise `InvalidInput` if `options` lack a required choice."""
        with self._lock:
            upload, content = self.get_draft(id)
            self._check_capacity(upload.name)
            preview = preview_upload(upload.name, content, self._settings, options)
            if missing_choice := find_missing_choice(preview):
                raise InvalidInput(missing_choice)
            if preview.is_encoding_guessed:
                options = msgspec.structs.replace(options, encoding=preview.encoding)
            upload.status = "waiting"
            with begin_change(self._get_database(), "administer") as change:
                progress = _encode(upload)
                stored.update_upload(change.connection, id, "waiting", progress, _encode(options))
                change.record(f"confirmed the upload of {upload.name}")
            settings = options.override(self._settings)
            return self._enqueue(upload, read_upload(upload.name, content, settings))

    def discard_draft(self, id: str) -> None:
        with self._lock:
            self.get_draft(id)
            with begin_change(self._get_database(), "administer") as change:
                stored.delete_uploads(change.connection, [id])

    def save_progress(self, upload: Upload) -> None:
        """Store the counts of `upload`, which must cover exactly a prefix of its rows."""
        if upload.id:
            with self._get_database().write() as connection:
                stored.update_upload(connection, upload.id, upload.status, _encode(upload))

    def resume(self) -> None:
        """List the uploads of earlier processes, and queue the remainder of unfinished ones."""
        with self._lock:
            with self._get_database().read() as connection:
                rows = stored.list_uploads(connection)
            if expired_ids := _select_expired(rows):
                with self._get_database().write() as connection:
                    stored.delete_uploads(connection, expired_ids)
            skipped_ids = {upload.id for upload in self._recent} | expired_ids
            for row in rows:
                if row.status != "draft" and row.id not in skipped_ids:
                    self._restore(row)

    def list_recent(self) -> list[Upload]:
        """Return the recent uploads, the latest first."""
        return list(self._recent)

    def _restore(self, row: stored.UploadRow) -> None:
        upload = msgspec.json.decode(row.progress, type=Upload)
        if upload.status not in stored.FINISHED_STATUSES:
            with self._get_database().read() as connection:
                content = stored.find_content(connection, row.id)
            if content is not None:
                options = msgspec.json.decode(row.options or "{}", type=UploadOptions)
                items = read_upload(upload.name, content, options.override(self._settings))
                upload.status, upload.resumed = "waiting", True
                self._enqueue(upload, islice(items, upload.row_count, None))
                return
            upload.status, upload.problems = "failed", [DELETED_FILE_MESSAGE, *upload.problems]
            self.save_progress(upload)
        self._recent.appendleft(upload)

    def _check_capacity(self, name: str) -> None:
        if self.pending.qsize() >= MAX_QUEUED_UPLOADS:
            raise UploadQueueFullError(name)

    def _enqueue(self, upload: Upload, items: Iterable[Item]) -> Upload:
        self._recent.appendleft(upload)
        self.pending.put((upload, items))
        return upload

    def _insert(self, upload: Upload, content: bytes, options: str | None) -> None:
        row = stored.UploadRow(upload.id, time.time(), upload.status, _encode(upload), options)
        with begin_change(self._get_database(), "administer") as change:
            connection = change.connection
            change.record(f"uploaded the file {upload.name}")
            stored.insert_upload(connection, row, content)
            stored.delete_uploads(connection, _select_expired(stored.list_uploads(connection)))


def _create_upload(name: str | None, status: UploadStatus) -> Upload:
    return Upload(clean_line(name or "", MAX_NAME_LENGTH) or "upload", status, id=uuid4().hex)


def _select_expired(rows: list[stored.UploadRow]) -> set[str]:
    """Return the ids of the old or surplus drafts and finished uploads in `rows`."""
    drafts = [row for row in rows if row.status == "draft"]
    finished = [row for row in rows if row.status in stored.FINISHED_STATUSES]
    old = [row for row in drafts if row.created_at < time.time() - DRAFT_LIFETIME]
    return {row.id for row in old + drafts[:-MAX_DRAFTS] + finished[:-MAX_LISTED_UPLOADS]}


def _encode(value: Struct) -> str:
    return msgspec.json.encode(value).decode()

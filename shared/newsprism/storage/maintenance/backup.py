"""The whole state as one zip file, which is the same for SQLite and PostgreSQL.

It holds `manifest.json`, a file `tables/NAME.jsonl` for each table, and `model/` if the state has
a model. The vector index and the full-text index are left out, and are rebuilt.
"""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import Connection, Table, select

from newsprism.core.output_files import open_output
from newsprism.errors import Conflict, InvalidInput
from newsprism.models.summary import INDEX_FILE
from newsprism.storage import fulltext
from newsprism.storage.articles import count_articles
from newsprism.storage.maintenance import format_1
from newsprism.storage.maintenance.replacement import (
    clear_tables,
    drop_leases,
    replace_state,
)
from newsprism.storage.migrations import REVISION, check_readable, migrate_restored_rows
from newsprism.storage.old_formats import MODEL_DIRECTORY
from newsprism.storage.opening import State
from newsprism.storage.schema import metadata
from newsprism.storage.statements import batched, insert_rows

MANIFEST = "manifest.json"
BATCH_SIZE = 1000  # rows


class BackupManifest(msgspec.Struct):
    format: int
    columns: dict[str, list[str]] = {}  # Each line of a table's file is an array in this order.


def write_backup(state: State, path: Path) -> int:
    """Write one snapshot to `path`, and return the article count."""
    tables = [table for table in metadata.sorted_tables if not table.info]
    manifest = BackupManifest(
        int(REVISION), {str(table.name): list(map(str, table.c.keys())) for table in tables}
    )
    with (
        state.database.read() as connection,
        open_output(path, private=True) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as backup,
    ):
        backup.writestr(MANIFEST, msgspec.json.encode(manifest))
        article_count = count_articles(connection)
        if directory := state.settings.state:
            for model_file in sorted((directory / MODEL_DIRECTORY).rglob("[!.]*")):
                backup.write(model_file, model_file.relative_to(directory))
        for table in tables:
            with backup.open(f"tables/{table.name}.jsonl", "w", force_zip64=True) as lines:
                rows = connection.execute(
                    select(table), execution_options={"yield_per": BATCH_SIZE}
                )
                for batch in rows.partitions():
                    lines.write(msgspec.json.Encoder().encode_lines(map(tuple, batch)))
    return article_count


def load_backup(state: State, source: Path, overwrite: bool, annotate: format_1.Annotate) -> int:
    """Replace the state's contents by the backup `source`, and return the article count."""
    with _open_backup(source) as backup, replace_state(state) as (connection, staged):
        clear_tables(connection, overwrite)
        if not overwrite:
            _check_model_is_kept(state.settings.state, backup)
        if MANIFEST in backup.namelist():
            _load_tables(connection, backup)
        else:
            format_1.convert_points(connection, format_1.read_backup_points(backup), annotate)
        drop_leases(connection)
        if staged:
            if overwrite:  # The current model may hold decisions that the backup does not.
                staged.mkdir(parents=True)
            _extract_model(backup, staged)
        return count_articles(connection)


def _check_model_is_kept(state_directory: Path | None, backup: zipfile.ZipFile) -> None:
    """Raise `Conflict` if the model in `backup` would replace one in `state_directory`."""
    has_model = any(name.startswith(f"{MODEL_DIRECTORY}/") for name in backup.namelist())
    if has_model and state_directory and (state_directory / MODEL_DIRECTORY / INDEX_FILE).exists():
        raise Conflict(
            f"the state already holds a model ({state_directory / MODEL_DIRECTORY}); "
            "give --replace to overwrite it"
        )


@contextmanager
def _open_backup(source: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(source) as backup:
            yield backup
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, msgspec.DecodeError) as error:
        message = f"{source} is damaged, or is not a file of `newsprism backup`"
        raise InvalidInput(message) from error


def _load_tables(connection: Connection, backup: zipfile.ZipFile) -> None:
    manifest = msgspec.json.decode(backup.read(MANIFEST), type=BackupManifest)
    check_readable(str(manifest.format))
    for name, columns in manifest.columns.items():
        table = metadata.tables[name]
        decode = msgspec.json.Decoder(_build_row_type(table, columns)).decode
        with backup.open(f"tables/{name}.jsonl") as lines:
            for batch in batched(lines, BATCH_SIZE):
                rows = [dict(zip(columns, decode(line), strict=True)) for line in batch]
                insert_rows(connection, table, rows)
    migrate_restored_rows(connection, manifest.format)
    fulltext.add_all(connection)


def _build_row_type(table: Table, columns: list[str]) -> Any:
    """Return a typed tuple, from which msgspec knows which strings are base64."""
    return tuple.__class_getitem__(tuple(table.c[name].type.python_type | None for name in columns))


def _extract_model(backup: zipfile.ZipFile, directory: Path) -> None:
    for member in backup.infolist():
        if member.filename.startswith(f"{MODEL_DIRECTORY}/") and not member.is_dir():
            member.filename = member.filename.removeprefix(f"{MODEL_DIRECTORY}/")
            backup.extract(member, directory)

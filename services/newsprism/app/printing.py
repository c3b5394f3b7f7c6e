"""Output destinations, formats and parameter types for commands."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from newsprism.core.time_parsing import parse_iso_time
from newsprism.errors import InvalidInput

if TYPE_CHECKING:
    from newsprism.core.events import Labeled
    from newsprism.rendering.articles import Format
    from newsprism.storage.queries.views import ArticleView

FORMATS = ["jsonl", "csv", "xlsx", "table"]
DOCUMENT_SUFFIXES = {
    "pdf",
    "doc",
    "docx",
    "odt",
    "rtf",
    "pptx",
    "xls",
    "xlsx",
    "ods",
    "csv",
    "html",
}


class OutputFile(click.Path):
    """A file to write. A path within a state or a model is rejected before the command runs."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, readable=False, path_type=Path)

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        from newsprism.core.output_files import check_output_file

        path: Any = super().convert(value, param, ctx)
        check_output_file(path)
        return path


format_option = click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    envvar="NEWSPRISM_FORMAT",
    help="By default that of the --out file, or JSON Lines, or a table on a terminal.",
)
out_option = click.option("--out", type=OutputFile(), help="Write to this file.")
body_option = click.option("--body", is_flag=True, help="Include the whole stored text.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")


def choose_format(format: str | None, out: Path | None, formats: list[str], default: str) -> Any:
    """Return `format`, or else the suffix of `out` if it is in `formats`, or else `default`.

    Raise if the suffix promises a document format that is not in `formats`.
    """
    if format == "xlsx" and not out and sys.stdout.isatty():
        raise click.UsageError("--format xlsx requires --out, or redirected standard output")
    suffix = out.suffix.lower().removeprefix(".") if out else None
    if not format and suffix in DOCUMENT_SUFFIXES.difference(formats):
        raise click.UsageError(
            f"--out cannot be a .{suffix} file: the formats are {', '.join(formats)}"
        )
    return format or (suffix if suffix in formats else default)


def open_destination(out: Path | None, streaming: bool = False) -> AbstractContextManager[BinaryIO]:
    """Open `out` as `open_output` does, or standard output if it is None."""
    from newsprism.core.output_files import open_output

    return open_output(out, streaming=streaming) if out else nullcontext(sys.stdout.buffer)


def print_articles(
    articles: Iterable[Labeled] | Iterable[ArticleView],
    format: Format | None,
    out: Path | None,
    streaming: bool = False,
    zone: tzinfo = UTC,
) -> None:
    """Write `articles` to `out` or to standard output, in `format` or the implied format.

    `out` is replaced atomically, unless the articles are `streaming` until the process is stopped.
    """
    from newsprism.rendering.articles import write_articles

    default = "table" if not out and sys.stdout.isatty() else "jsonl"
    output_format = choose_format(format, out, FORMATS, default)
    with open_destination(out, streaming) as file:
        write_articles(articles, output_format, file, zone)


def print_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def format_minute(value: datetime | None, zone: tzinfo = UTC) -> str:
    """Format `value` in `zone` to the minute, for a table."""
    return value.astimezone(zone).strftime("%Y-%m-%d %H:%M") if value else ""


class DateTimeParamType(click.ParamType[datetime]):
    """An ISO date or time, in UTC unless it names a zone."""

    name = "date"

    def convert(self, value: Any, param: Any, ctx: Any) -> datetime:
        try:
            return parse_iso_time(value, repr(value), UTC)
        except InvalidInput as error:
            self.fail(str(error), param, ctx)


class ListingGroup(click.Group):
    """A group whose `list` command runs when no other is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names):
            args = ["list", *args]
        return super().parse_args(ctx, args)

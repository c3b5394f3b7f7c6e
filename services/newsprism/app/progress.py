"""Progress lines and the final summary of a long command, on standard error."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

from newsprism.core.events import Labeled
from newsprism.intake import Rejected, Skipped

T = TypeVar("T")

REPORT_INTERVALS = 0.5, 30.0  # seconds, on a terminal and in a log


class Progress:
    """Counts the outcome of each record, so that the summary accounts for all of them."""

    def __init__(self, shows_results: bool = False) -> None:
        """Suppress the progress lines if `shows_results`, since results fill the terminal."""
        self.done = self.rejected = self.skipped = 0
        self._statuses: Counter[str] = Counter()
        self._is_terminal = sys.stderr.isatty()
        self._is_silent = shows_results
        self._started_at = self._reported_at = time.monotonic()

    def advance(self, article_count: int) -> None:
        self.done += article_count
        now = time.monotonic()
        if (
            not self._is_silent
            and now > self._reported_at + REPORT_INTERVALS[not self._is_terminal]
        ):
            self._reported_at = now
            line = f"{self.done:,} articles, {self.done / (now - self._started_at):,.0f} a second"
            self._write(line, ends_line=not self._is_terminal)

    def filter_accepted(self, items: Iterable[T | Rejected]) -> Iterator[T]:
        """Yield the items that are not rejections, and report the others."""
        for item in items:
            if isinstance(item, Rejected):
                self.reject(item)
            else:
                yield item

    def count_results(self, results: Iterable[Labeled | Rejected]) -> Iterator[Labeled]:
        """Yield the labelled articles, and count them for the summary."""
        for article in self.filter_accepted(results):
            self._statuses[article.status] += 1
            self._statuses["copies"] += article.duplicate_of is not None
            self.advance(1)
            yield article

    def reject(self, rejected: Rejected) -> None:
        if isinstance(rejected, Skipped):
            self.skipped += 1
        else:
            self.rejected += 1
            self._write(f"Rejected {rejected}")

    def close(self, verb: str, stored: Counter[str] | None = None) -> None:
        """Write the summary. `stored` counts the articles that were "new" and "updated"."""
        seconds, counts = time.monotonic() - self._started_at, self._statuses
        summary = f"{verb} {self.done:,} article{'s' * (self.done != 1)} in {seconds:.1f} s"
        if counts:
            summary += f": {counts['known']:,} on known topics, {counts['new']:,} on new ones"
        if counts["copies"]:
            summary += f"; copies: {counts['copies']:,}"
        excluded = {"skipped": self.skipped, "rejected": self.rejected}
        if stored is not None:
            changed = {name: stored[name] for name in ("new", "updated")}
            # An interrupted command may have stored articles that it did not get to print.
            unchanged = max(0, self.done - sum(changed.values()))
            outcomes = changed | {"unchanged": unchanged} | excluded
            total = sum(outcomes.values())
            summary += f". Read {total:,} record{'s' * (total != 1)}: {_format_counts(outcomes)}"
        elif nonzero := {name: count for name, count in excluded.items() if count}:
            summary += f"; {_format_counts(nonzero)}"
        self._write(f"{summary}.")

    def _write(self, line: str, ends_line: bool = True) -> None:
        click.echo(("\r\x1b[K" if self._is_terminal else "") + line, err=True, nl=ends_line)


def _format_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())

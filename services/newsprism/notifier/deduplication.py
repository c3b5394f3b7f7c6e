"""Selection of the matches that a watch has not yet reported."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from newsprism.storage.alerts.history import read_report_texts, read_reported_claims
from newsprism.storage.alerts.watches import Watch
from newsprism.storage.queries.reader import Reader
from newsprism.storage.statements import AnyRow
from newsprism.text.claims import Claims, is_correction
from newsprism.text.publishers import remove_publisher_suffix


def select_unreported(
    reader: Reader, matches: Sequence[tuple[Watch, Sequence[int]]], recent: Collection[int]
) -> dict[str, dict[int, Claims]]:
    """Return the claims of the `matches` that need an alert, by watch id and article number.

    An article needs one if it is in `recent` and the watch has reported no version of its report,
    or if it was reported and an edit has changed its meaning.
    """
    matched = {number for _, numbers in matches for number in numbers}
    rows = read_report_texts(reader.connection, matched)
    claims = {number: _extract_claims(row) for number, row in rows.items()}
    history = read_reported_claims(reader.connection, rows.values())
    unreported: dict[str, dict[int, Claims]] = defaultdict(dict)
    for watch, numbers in matches:
        for number in numbers:
            report = rows[number].story, rows[number].original
            reported = {key: old for id in watch.ids for key, old in history[id, *report].items()}
            if number in reported:
                is_due = is_correction(reported[number], claims[number], is_same_publisher=True)
            else:
                is_due = number in recent and not reported
            if is_due:
                history[watch.id, *report][number] = unreported[watch.id][number] = claims[number]
    return unreported


def _extract_claims(row: AnyRow) -> Claims:
    title = remove_publisher_suffix(row.title, row.source, row.url)
    return Claims.from_text(title, row.body, row.language)

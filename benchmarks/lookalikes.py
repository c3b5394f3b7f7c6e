"""The model-written set of reports that have similar wording but describe different events."""

import random
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.corpus import RECEIVED_AT
from newsprism.intake import parse_article

START = datetime(2026, 1, 6, tzinfo=UTC).timestamp()  # the second day of mixed-wire
FAMILY_HOURS = 8  # A family's events are all within this window, so time does not separate them.


def load_lookalikes(part, seed=0):
    """Return the reports of the part "tuning" or "held out", dated at random and oldest first."""
    generator, records = random.Random(seed), []
    text = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8")
    for number, family in enumerate(text.split(f"\n== {part}: ")[1:]):
        name, _, events = family.partition("\n== ")[0].strip().partition("\n")
        for event, reports in enumerate(events.split("\n\n")):
            for report in reports.splitlines():
                language, _, wording = report.partition(" ")
                title, _, body = wording.partition(" // ")
                time = START + 3600 * (4 * number + generator.uniform(0, FAMILY_HOURS))
                record = {
                    "title": title,
                    "body": body,
                    "language": language,
                    "source": f"Outlet {len(records)}",
                    "published_at": datetime.fromtimestamp(int(time), UTC).isoformat(),
                    "gold_story": f"{name} {event}",
                }
                records.append(parse_article(record, RECEIVED_AT))
    return sorted(records, key=lambda article: article.time)

"""The time of a 30-day client report on an existing state, such as that of `benchmarks.scale`.

python -m benchmarks.report --state DIR [--database-url URL] CLIENT RIVAL...
"""

import argparse
import time
from datetime import UTC
from pathlib import Path

from newsprism.app.wiring import Wiring
from newsprism.rendering.client_report.documents import render_file
from newsprism.settings import Settings
from newsprism.usecases.digest_subjects import Subjects
from newsprism.usecases.reports.compilation import ReportRequest, compile_report
from newsprism.usecases.selection import Selection


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", nargs="+")
    parser.add_argument("--state", type=Path)
    parser.add_argument("--database-url")
    options = parser.parse_args()
    subjects = Subjects(queries=tuple(options.queries))
    request = ReportRequest(subjects=subjects, selection=Selection(days=30))
    with Wiring(Settings(state=options.state, database_url=options.database_url)) as wiring:
        started_at = time.perf_counter()
        with wiring.open_reader() as reader:
            report = compile_report(reader, request)
    compiled_at = time.perf_counter()
    render_file(report, "pdf", UTC)
    print({subject.name: subject.current.articles for subject in report.subjects})
    print(
        f"queries {compiled_at - started_at:.1f} s, PDF {time.perf_counter() - compiled_at:.1f} s"
    )


if __name__ == "__main__":
    main()

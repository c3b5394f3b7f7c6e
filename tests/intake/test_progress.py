from collections import Counter

from newsprism.app.progress import Progress
from newsprism.intake import read_upload


def test_summary_counts_every_record(capsys):
    lines = [b'{"title": "News"}'] * 4 + [b'{"title": "[Removed]"}'] * 2 + [b"{"]
    progress = Progress()
    progress.advance(len(list(progress.filter_accepted(read_upload("a.jsonl", b"\n".join(lines))))))
    progress.close("Labelled", Counter(new=2, updated=1))
    rejection, summary = capsys.readouterr().err.splitlines()
    assert rejection.startswith("Rejected a.jsonl line 7")
    assert summary.endswith("Read 7 records: 2 new, 1 updated, 1 unchanged, 2 skipped, 1 rejected.")

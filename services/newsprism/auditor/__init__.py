"""Detection of wrong and missing labels in training data.

`auditing` runs one of three methods: `predictions`, `dominance` (`--method map`) or `names`.
`report` and `corrected` write the findings to files.
"""

from newsprism.auditor.auditing import audit
from newsprism.auditor.corrected import write_corrected
from newsprism.auditor.findings import Findings, Suggestion
from newsprism.auditor.report import write_report

__all__ = ["Findings", "Suggestion", "audit", "write_corrected", "write_report"]

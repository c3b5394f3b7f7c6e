"""After `preload_modules`, processing a batch imports no library that another thread could too."""

import subprocess
import sys

PROGRAM = """
import json, sys
from newsprism.app.preloading import preload_modules
from newsprism.app.runners.topology import NODES
from newsprism.app.wiring import create_wiring
from newsprism.intake import parse_article
from newsprism.settings import Settings
from tests.samples import NOW, SAMPLE, TEST_ENCODER

records = [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()]
records.append({"title": "Grève", "body": "Le trafic à Orléans reste perturbé. " * 100})
records.append({"title": "Köln", "language": "German", "country": "Germany", "date": "3 März 2026"})
events = []
with create_wiring(Settings(encoder=TEST_ENCODER)) as wiring:
    for node in NODES:
        preload_modules([node.name])
        stage = wiring.create_stage(node.name)
        loaded = set(sys.modules)
        events = events or [parse_article(record, NOW) for record in records]
        events += stage.process([event for event in events if type(event) in node.takes])
        for name in sys.modules.keys() - loaded:
            if name.partition(".")[0] not in sys.stdlib_module_names:
                print(node.name, name)
"""


def test_no_stage_imports_a_library_while_it_processes_multilingual_articles():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == []

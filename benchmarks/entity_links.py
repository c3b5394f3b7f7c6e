"""Score the links of a state's commonest entities against model-written patterns of their names.

Recall is the share of passages that match an entity's pattern and have the entity.
"""

import argparse
import re
import tomllib
from pathlib import Path

from newsprism.app.wiring import Wiring
from newsprism.rendering.terminal import print_table
from newsprism.settings import Settings
from newsprism.storage.queries.articles import export_articles
from newsprism.storage.queries.entities import rank_entities
from newsprism.storage.queries.filter import EMPTY_FILTER

ENTITY_COUNT = 30
PATTERNS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


def score_entity(entity, views):
    """Return the counts of right spellings, all spellings, found passages and all passages."""
    spellings = [spelling.text for spelling in entity.spellings]
    pattern = re.compile(PATTERNS.get(entity.name, re.escape(entity.name)), re.ASCII)
    matches = [view.article for view in views if pattern.search(view.passage)]
    found_count = sum(any(label.id == entity.id for label in item.entities) for item in matches)
    right_count = sum(bool(pattern.search(text)) for text in spellings)
    return right_count, len(spellings), found_count, len(matches)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--state", type=Path, required=True, help="from benchmarks.world_days")
    with (
        Wiring(Settings(state=parser.parse_args().state)) as wiring,
        wiring.open_reader() as reader,
    ):
        views = list(export_articles(wiring.state))
        ranking = rank_entities(reader, EMPTY_FILTER, limit=ENTITY_COUNT).items
        rows = [
            (item.name, *score_entity(reader.entities.resolve_entity(item.id), views))
            for item in ranking
        ]
    print_table(["entity", "right", "spellings", "found", "passages"], rows)
    right, spellings, found, passages = (
        sum(column) for column in list(zip(*rows, strict=True))[1:]
    )
    print(f"\n{right} of {spellings} spellings are right; recall {found / passages:.3f}")


if __name__ == "__main__":
    main()

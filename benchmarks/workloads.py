"""The input texts of the speed benchmarks. Each set is free of duplicates, so no cache hits."""

import json
import random
import re

from benchmarks.corpus import read_rows

SCRIPTS = {"Latin": "[A-Za-z]", "Cyrillic": "[А-я]", "CJK": "[\u3040-\u9fff\uac00-\ud7af]"}
MM18X58 = [("mm18x58", split) for split in ("train", "valid", "test", "off-topic")]
OTHERS = [
    *((name, "all") for name in ("story-stream", "parallel-news", "slavic-topics")),
    *(
        (name, split)
        for name in ("ag-news", "bbc", "masakhanews", "reuters10")
        for split in ("train", "test")
    ),
]


def shuffle_unique(texts):
    texts = list(dict.fromkeys(filter(None, texts)))
    random.Random(0).shuffle(texts)
    return texts


def load_headlines(data):
    """Return mm18x58's headlines, on known topics and off them, in 58 languages."""
    return shuffle_unique(row["title"] for part in MM18X58 for row in read_rows(data, *part))


def load_all_headlines(data):
    """Return the headlines of every set, their translations, and the start of untitled items."""
    records = [row for part in MM18X58 + OTHERS for row in read_rows(data, *part)]
    titles = (row.get("title") or " ".join(row.get("body", "").split()[:11]) for row in records)
    return shuffle_unique([*titles, *(row.get("title_en") for row in records)])


def group_by_script(texts, count):
    def is_in_script(pattern, text):
        return 2 * len(re.findall(pattern, text)) > len(text)

    return {
        name: [text for text in texts if is_in_script(pattern, text)][:count]
        for name, pattern in SCRIPTS.items()
    }


def load_full_articles(data):
    """Return English and African news, half and half."""
    records = [
        *read_rows(data, "bbc", "train")[:500],
        *read_rows(data, "masakhanews", "train")[::4][:500],
    ]
    random.Random(0).shuffle(records)
    return [{"title": row.get("title"), "body": row["body"]} for row in records]


def write_records(path, records):
    """Write records as JSON Lines, each with an id of its own. A string is a headline."""
    records = ({"title": record} if isinstance(record, str) else record for record in records)
    path.write_text("".join(json.dumps({**r, "id": str(n)}) + "\n" for n, r in enumerate(records)))
    return path

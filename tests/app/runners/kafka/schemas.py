"""The published schemas."""

import json
from pathlib import Path

import jsonschema

SCHEMAS = Path(__file__).parents[4] / "docs" / "schema"


def load_validator(topic):
    return jsonschema.Draft202012Validator(json.loads((SCHEMAS / f"{topic}.json").read_text()))

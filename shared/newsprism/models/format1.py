"""Migration of model versions from format 1, whose fields had other names."""

from typing import Any

import numpy as np

Fields = dict[str, Any]

# The default starter's versions in earlier releases, for the default and the fast encoder.
# Stored articles still refer to them.
EUROPE_VERSIONS = ("1-ecf6d2ad", "1-2b18e0ff", "1-95a162b1", "1-08929284")

_HYPERPARAMETER_NAMES = {
    "meaning_penalty": "embedding_penalty",
    "wording_penalty": "tfidf_penalty",
    "phrases": "bigrams",
}
_CLASSIFIER_TAGS = {"Neighbours": "NearestNeighbours", "Network": "FeedForward"}
# Format 1 stored one `level` per learned topic. Its thresholds for a headline and for a full text
# were these fractions of that level.
_LEVEL_FRACTIONS = 0.55, 0.75


def upgrade_fields(model: Fields) -> Fields:
    """Return the `Model` fields equivalent to `model`, which is unchanged unless in format 1."""
    if "experts" not in model:
        return model
    summary, experts, head = model["summary"], model["experts"], model["head"]
    boundary, negatives = model["boundary"], model["rivals"]["vectors"]
    length_scales = np.array([boundary["headline_scale"], 1.0])
    return {
        "summary": summary | {"tuning": _rename_keys(summary["tuning"], **_HYPERPARAMETER_NAMES)},
        "projection": _rename_keys(model["space"], length="length_axis"),
        "scorers": {
            "sums": experts["sums"],
            "embedding": experts["meaning"],
            "tfidf": _rename_keys(experts["wording"], rarity="idf", phrases="bigrams"),
        },
        "head": head and {"classifier": _update_tag(head["scorer"]), "baseline": head["baseline"]},
        "stacker": model["fusion"],
        "thresholds": {
            "common": boundary["threshold"] * length_scales,
            "by_topic": np.outer(length_scales * _LEVEL_FRACTIONS, boundary["levels"]),
            "width": boundary["width"] * length_scales,
            "floor": boundary["floor"],
        },
        "negatives": {"given": negatives, "background": negatives[:0]},
        "exemplars": _rename_keys(model["memory"], gists="prototypes"),
        "binary_gate": model["binary"] and _update_tag(model["binary"]),
        "bilstm": model["bilstm"],
    }


def _update_tag(classifier: Fields) -> Fields:
    return classifier | {"type": _CLASSIFIER_TAGS[classifier["type"]]}


def _rename_keys(fields: Fields, **new_names: str) -> Fields:
    return {new_names.get(name, name): value for name, value in fields.items()}

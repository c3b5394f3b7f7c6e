"""Importing, before any worker thread starts, the libraries that stages import on first use.

If two threads import parts of one package at once, Python breaks the deadlock between their module
locks by giving one of them a partially initialised module, and that import can fail.
"""

from collections.abc import Collection
from importlib import import_module

_TEXT_MODULES = ("anyascii._data", "babel.dates", "babel.numbers", "stopwordsiso")
_MODULES_BY_STAGE = {
    "embedder": (*_TEXT_MODULES, "py3langid.langid", "scipy.sparse"),
    "clusterer": (*_TEXT_MODULES, "wordfreq", "sklearn.feature_extraction.text"),
    "tracker": (*_TEXT_MODULES, "wordfreq"),
}


def preload_modules(stage_names: Collection[str]) -> None:
    """Import the libraries that the stages in `stage_names` use while they process a batch."""
    for stage_name in stage_names:
        for module_name in _MODULES_BY_STAGE.get(stage_name, ()):
            import_module(module_name)
    if "clusterer" in stage_names:
        from newsprism.clusterer.keybert_scoring import load_keybert

        load_keybert()

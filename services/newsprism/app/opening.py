"""Opening the state, after any upgrade or interrupted restore has been finished."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

import msgspec

from newsprism.clustering.member import Member
from newsprism.core.events import Classified
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from newsprism.storage.header import Header, find_header
from newsprism.storage.maintenance.replacement import finish_replacement
from newsprism.storage.opening import State

if TYPE_CHECKING:
    from newsprism.models import SectionClassifier
    from newsprism.storage.maintenance.format_1 import Annotate

log = logging.getLogger(__name__)


def open_state(settings: Settings, create: bool, upgrade: bool) -> State:
    directory = settings.state
    has_format_1 = directory and any(
        (directory / name).exists() for name in ("clusterer", "tracker")
    )
    state = State(settings, create or bool(has_format_1))
    if upgrade and directory and has_format_1:
        from newsprism.storage.maintenance.upgrade import upgrade_directory

        upgrade_directory(state, directory, create_annotator(settings))
    if upgrade and settings.qdrant_url:
        _check_server_is_converted(state)
    finish_replacement(state)
    return state


def create_annotator(settings: Settings) -> "Annotate":
    """Return the function that adds to converted articles the fields that format 1 lacks."""
    return partial(_annotate_articles, settings)


def _check_server_is_converted(state: State) -> None:
    """Raise if the database is empty and the Qdrant server holds a state of format 1."""
    with state.database.read() as connection:
        if find_header(connection):
            return
    from newsprism.storage.maintenance.format_1 import is_on_server

    if is_on_server(state.settings):
        raise NewsprismError("the Qdrant server holds a state of format 1: run `newsprism migrate`")


def _annotate_articles(
    settings: Settings, header: Header, items: Sequence[Classified]
) -> list[tuple[Classified, Member, Sequence[int]]]:
    from newsprism.text.sites import infer_country
    from newsprism.tracker.members import create_story_member

    classifier = _load_section_classifier(
        replace(settings, encoder=header.encoder), header.fingerprint
    )
    sections = classifier.classify(items) if classifier else [None] * len(items)
    completed = [
        msgspec.structs.replace(
            item,
            article=msgspec.structs.replace(item.article, country=infer_country(item.article.url)),
            verdict=msgspec.structs.replace(item.verdict, section=section),
        )
        for item, section in zip(items, sections, strict=True)
    ]
    return [(item, *create_story_member(item)) for item in completed]


@cache
def _load_section_classifier(settings: Settings, fingerprint: str) -> "SectionClassifier | None":
    """Return the section classifier, or None if the state's encoder is unavailable.

    The state then still opens, but its converted articles get no sections.
    """
    from newsprism.encoding import load_encoder, load_profile
    from newsprism.trainer.starter import load_section_classifier

    try:
        if load_profile(settings).fingerprint == fingerprint:
            return load_section_classifier(settings, lambda: load_encoder(settings))
    except NewsprismError as error:
        log.warning("converting articles without sections", extra={"reason": str(error)})
    return None

"""The independent sources of a story."""

from collections.abc import Sequence

from newsprism.clustering.member import Member
from newsprism.clustering.records import Source, StoryRecord
from newsprism.text.publishers import UNKNOWN_PUBLISHER, identify_publisher
from newsprism.text.sites import extract_host

MAX_SOURCES = 2000  # per story
MAX_MARKS = 8  # domains and names per source


def create_source(name: str | None, url: str | None, time: int) -> Source:
    return Source(
        name or extract_host(url) or UNKNOWN_PUBLISHER, identify_publisher(name, url), time
    )


def add_source(sources: list[Source], source: Source) -> None:
    """Append `source`, or add its reports to the existing source of the same publisher."""
    if existing := find_source(sources, source.marks):
        existing.time = max(existing.time, source.time)
        existing.reports += source.reports
        existing.marks = list(dict.fromkeys(existing.marks + source.marks))[:MAX_MARKS]
    elif len(sources) < MAX_SOURCES:
        sources.append(source)


def transfer_sources(
    originals: Sequence[Member],
    remaining_members: Sequence[Member],
    origin: StoryRecord,
    target: StoryRecord,
) -> None:
    """Count the reports in `originals` for `target`, and no longer for `origin`."""
    remaining_publishers = {member.publisher for member in remaining_members}
    known_sources = origin.sources.copy()
    for member in originals:
        source = find_source(known_sources, [member.publisher])
        name, marks = (
            (source.name, source.marks) if source else (member.publisher, [member.publisher])
        )
        add_source(target.sources, Source(name, marks.copy(), member.time))
        if source:
            source.reports -= 1
            if source.reports <= 0 or remaining_publishers.isdisjoint(source.marks):
                origin.sources = [other for other in origin.sources if other is not source]


def find_source(sources: Sequence[Source], marks: Sequence[str]) -> Source | None:
    """Return the source with the same site or, where either has no site, with the same name."""
    mark_set = set(marks)
    for existing in sources:
        if not mark_set.isdisjoint(existing.marks):
            sites, existing_sites = _select_sites(marks), _select_sites(existing.marks)
            if not (sites and existing_sites) or sites & existing_sites:
                return existing
    return None


def _select_sites(marks: Sequence[str]) -> set[str]:
    return {mark for mark in marks if "." in mark}

"""The subjects of a digest, and their filters."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from msgspec import Struct, json, structs

from newsprism.core.access import require_permission
from newsprism.errors import BadRecord, InvalidInput
from newsprism.storage.alerts.briefings import read_briefing_rows
from newsprism.storage.alerts.watches import Watch, validate_query
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.lookup import create_section_view
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.topics import get_topic, resolve_topic_ids
from newsprism.text.query.syntax import Field
from newsprism.text.single_line import to_single_line
from newsprism.usecases.watches import get_query_title, get_watch, list_watches

MAX_SUBJECTS = 50


class Subjects(Struct):
    """Watches and topics are ids or names. An empty instance selects all news.

    The fields after `sections` are filters, which restrict every subject.
    """

    watches: tuple[str, ...] = ()
    queries: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    countries: tuple[str, ...] = ()
    story_ids: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    tones: tuple[str, ...] = ()
    copies: bool = True

    def __len__(self) -> int:
        return len(self.watches) + len(self.queries) + len(self.topics) + len(self.sections)

    def apply_filters(self, period: Filter) -> Filter:
        """Return `period` with the filters that are set here."""
        return replace(
            period,
            languages=self.languages or period.languages,
            sources=self.sources or period.sources,
            countries=self.countries or period.countries,
            stories=self.story_ids or period.stories,
            entities=self.entities or period.entities,
            tones=self.tones or period.tones,
            copies=self.copies and period.copies,
        )


class Subject(NamedTuple):
    title: str
    filter: Filter
    emerging: bool = False  # Include only the stories that emerged in the period.
    problem: str | None = None  # The error that makes the subject invalid.


def validate_subjects(reader: Reader, subjects: Subjects) -> Subjects:
    """Return `subjects` with watches and topics as ids, or raise if one is invalid."""
    if len(subjects) > MAX_SUBJECTS:
        raise InvalidInput(f"a digest allows at most {MAX_SUBJECTS} subjects, not {len(subjects)}")
    for query in subjects.queries:
        validate_query(reader, query)
    reader.resolve_values(Field("section", tuple(subjects.sections)))
    filter = Filter.parse(
        language=subjects.languages,
        source=subjects.sources,
        country=subjects.countries,
        story=subjects.story_ids,
        entity=subjects.entities,
        tone=subjects.tones,
    )
    for field in replace(filter, tones=()).fields():
        reader.resolve_values(field)
    return Subjects(
        watches=tuple(get_watch(reader, watch).id for watch in subjects.watches),
        queries=tuple(map(to_single_line, subjects.queries)),
        topics=tuple(get_topic(reader, topic).id for topic in subjects.topics),
        sections=tuple(map(to_single_line, subjects.sections)),
        languages=tuple(map(to_single_line, filter.languages)),
        sources=tuple(map(to_single_line, filter.sources)),
        countries=tuple(map(to_single_line, filter.countries)),
        story_ids=filter.stories,
        entities=filter.entities,
        tones=filter.tones,
        copies=subjects.copies,
    )


def authorise_subjects(reader: Reader, subjects: Subjects) -> Subjects:
    """Return the validated `subjects`, or raise if they exceed the coverage of a viewer.

    A viewer may read the project's watches, by default all, and the subjects of its briefings.
    """
    if require_permission("view").can("read"):
        return subjects
    rows = read_briefing_rows(reader.connection, reader.project)
    if subjects and subjects in (json.decode(row.subjects, type=Subjects) for row in rows):
        return subjects
    watches = subjects.watches or tuple(watch.id for watch in list_watches(reader))
    if len(subjects) > len(subjects.watches) or not watches:
        require_permission("read")
    return structs.replace(subjects, watches=watches[:MAX_SUBJECTS])


def find_subject_error(reader: Reader, subjects: Subjects, watches: Iterable[Watch]) -> str | None:
    """Return the error of the first stored subject that is no longer valid, or None."""
    for watch in watches:
        if watch.is_invalid and any(id in subjects.watches for id in watch.ids):
            return f"{watch.name}: {watch.problem}"
    try:
        validate_subjects(reader, structs.replace(subjects, watches=()))
    except BadRecord as error:
        return str(error)
    return None


def resolve_subjects(reader: Reader, subjects: Subjects, period: Filter) -> list[Subject]:
    """Return the validated `subjects` without duplicates, the narrower kinds first.

    Muted topics are excluded, unless the subject is a query or names the topic.
    """
    distinct: dict[object, Subject] = {}
    for subject in _iter_subjects(reader, subjects, period):
        distinct.setdefault((subject.filter, subject.emerging), subject)
    return list(distinct.values())


def _iter_subjects(reader: Reader, subjects: Subjects, period: Filter) -> Iterator[Subject]:
    if not subjects:
        yield Subject("Top stories", replace(period, muted=False))
    watches = list_watches(reader) if subjects.watches else []
    for watch in (watch for id in subjects.watches for watch in watches if id in watch.ids):
        base = replace(period, muted=bool(watch.query or watch.topic))
        problem = watch.problem if watch.is_invalid else None
        yield Subject(watch.name, watch.build_filter(base, period.copies), watch.emerging, problem)
    for query in subjects.queries:
        yield Subject(get_query_title(query), replace(period, queries=(*period.queries, query)))
    topics = resolve_topic_ids(reader, subjects.topics)
    for id in subjects.topics:
        if topic := topics.get(id):
            yield Subject(topic.name, replace(period, topics=(topic.id,)))
        else:
            problem = f"the topic {id} no longer exists"
            yield Subject(id, replace(period, topics=(id,)), problem=problem)
    for name in subjects.sections:
        sections = map(create_section_view, reader.resolve_values(Field("section", (name,))))
        title = "; ".join(section.name for section in sections if section) or name
        yield Subject(title, replace(period, sections=(name,), muted=False))


def describe_subjects(reader: Reader, subjects: Subjects) -> str:
    """Return the titles of `subjects` and their filters, for a list of briefings."""
    try:
        titles = [subject.title for subject in resolve_subjects(reader, subjects, EMPTY_FILTER)]
    except BadRecord:  # `find_subject_error` reports it.
        titles = [*subjects.watches, *subjects.queries, *subjects.topics, *subjects.sections]
    filters = [
        f"{field.name} {' or '.join(field.values)}"
        for field in subjects.apply_filters(EMPTY_FILTER).fields()
    ]
    filters += ["no copies"] * (not subjects.copies)
    names = ", ".join(titles) if subjects else "All news"
    return f"{names} ({'; '.join(filters)})" if filters else names

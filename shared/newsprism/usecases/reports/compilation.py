"""Compilation of a client report from aggregate queries."""

from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo

from newsprism.core.access import DEFAULT_PROJECT, require_permission
from newsprism.core.events import compute_digest
from newsprism.storage.database import Database
from newsprism.storage.projects import read_project
from newsprism.storage.queries.articles import count_articles
from newsprism.storage.queries.entities import rank_co_mentions
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.monitoring import get_previous_start, is_comparable
from newsprism.storage.queries.outlets import compute_reach
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.representatives import select_representatives_per_group
from newsprism.storage.queries.search import explain_queries
from newsprism.storage.queries.story_counts import count_by_story
from newsprism.storage.queries.tones import ToneCounts, count_tones_by_interval, read_article_tones
from newsprism.storage.queries.trends import find_peaks
from newsprism.storage.queries.volumes import compute_volume
from newsprism.storage.reports import read_branding, read_commentary, write_commentary
from newsprism.text.representatives import ENGLISH
from newsprism.usecases.changes import begin_change
from newsprism.usecases.digest_subjects import Subjects
from newsprism.usecases.reported_articles import Translate, build_report
from newsprism.usecases.reports.branding import normalise_logo, validate_commentary
from newsprism.usecases.reports.periods import ReportStep, resolve_period, split_period
from newsprism.usecases.reports.results import (
    ClientDetails,
    Coverage,
    Measures,
    Report,
    ReportPeak,
    ReportStory,
)
from newsprism.usecases.reports.subjects import ReportSubject, resolve_report_subjects
from newsprism.usecases.selection import Selection
from newsprism.usecases.watches import validate_name

CLIENT_STORY_COUNT, RIVAL_STORY_COUNT, PEAK_STORY_COUNT = 6, 1, 2
CO_MENTION_COUNT = 10
REPRESENTATIVE_COUNT = 10  # candidates per story, among which an English one is preferred
MIN_ARTICLES = 2  # of a peak or a co-mention


@dataclass(frozen=True, kw_only=True)
class ReportRequest:
    """`client`, `logo` and `commentary` replace the project's stored ones in this report."""

    subjects: Subjects = field(default_factory=Subjects)
    selection: Selection = field(default_factory=Selection)  # It restricts every subject.
    month: str | None = None  # YYYY-MM
    zone: tzinfo = UTC
    client: str | None = None
    logo: bytes | None = None
    commentary: str | None = None


def compile_report(
    reader: Reader, request: ReportRequest, translate: Translate | None = None
) -> Report:
    """Return the report of `reader.project`. An article counts for each subject that it matches."""
    require_permission("view")
    connection, project, zone = reader.connection, reader.project, request.zone
    branding = read_branding(connection, project)
    logo = branding.logo if request.logo is None else normalise_logo(request.logo)
    period, since, until = resolve_period(reader, request.selection, request.month, zone)
    subjects = resolve_report_subjects(reader, request.subjects, period)
    commentary = request.commentary
    if commentary is None:
        commentary = read_commentary(connection, project, _get_commentary_key(subjects))
    unit, steps = split_period(reader, since, until, zone)
    compiler = _CoverageCompiler(reader, steps, translate)
    coverages = [compiler.compile_coverage(subject) for subject in subjects]
    _set_shares([coverage.current for coverage in coverages])
    previous_since = get_previous_start(since, until, zone)
    if comparable := is_comparable(reader, previous_since, since, until):
        for subject, coverage in zip(subjects, coverages, strict=True):
            filter = replace(subject.filter, since=previous_since, until=since)
            tone = _count_tones(reader, filter)
            coverage.previous = Measures(count_articles(reader, filter), 0, tone)
        _set_shares([coverage.previous for coverage in coverages if coverage.previous])
    coverages.sort(key=lambda coverage: (not coverage.details, -coverage.current.articles))
    is_named = project != DEFAULT_PROJECT
    default_client = read_project(connection, project).name if is_named else coverages[0].name
    return Report(
        client=validate_name(request.client or "") or branding.client or default_client,
        logo=logo,
        commentary=validate_commentary(commentary),
        since=since,
        until=until,
        previous_since=previous_since if comparable else None,
        timezone=str(zone),
        filters=_describe_filters(request.subjects.apply_filters(period)),
        unit=unit,
        steps=steps,
        subjects=coverages,
    )


def save_commentary(database: Database, request: ReportRequest, text: str) -> str:
    """Store `text` for every report on the period and the clients of `request`, and return it."""
    text = validate_commentary(text)
    with begin_change(database, "edit") as change:
        reader, zone = change.reader, request.zone
        period, since, _ = resolve_period(reader, request.selection, request.month, zone)
        key = _get_commentary_key(resolve_report_subjects(reader, request.subjects, period))
        write_commentary(change.connection, change.project, key, text)
        change.record(f"changed the commentary of the report from {since.astimezone(zone).date()}")
    return text


@dataclass(frozen=True)
class _CoverageCompiler:
    reader: Reader
    steps: list[ReportStep]
    translate: Translate | None

    def compile_coverage(self, subject: ReportSubject) -> Coverage:
        """Return the coverage of `subject`, without its share or the previous period."""
        reader, filter = self.reader, subject.filter
        edges = [self.steps[0].since.timestamp(), *(step.until.timestamp() for step in self.steps)]
        volume = compute_volume(reader, filter, edges)
        tones = read_article_tones(reader, filter).values()
        story_count = CLIENT_STORY_COUNT if subject.is_client else RIVAL_STORY_COUNT
        return Coverage(
            name=subject.name,
            current=Measures(sum(volume), 0, ToneCounts.from_labels(t.label for t in tones)),
            previous=None,
            volume=volume,
            tones=count_tones_by_interval(tones, edges),
            stories=self._list_stories(filter, story_count),
            details=self._compile_details(filter, volume) if subject.is_client else None,
            complete=all(explanation.complete for explanation in explain_queries(reader, filter)),
        )

    def _compile_details(self, filter: Filter, volume: list[int]) -> ClientDetails:
        peaks = []
        for index in sorted(find_peaks(volume)):
            if volume[index] >= MIN_ARTICLES:
                step = self.steps[index]
                within_step = replace(filter, since=step.since, until=step.until)
                peaks.append(ReportPeak(index, self._list_stories(within_step, PEAK_STORY_COUNT)))
        co_mentions = rank_co_mentions(self.reader, filter, CO_MENTION_COUNT)
        co_mentions = [entity for entity in co_mentions if entity.articles >= MIN_ARTICLES]
        return ClientDetails(peaks, compute_reach(self.reader, filter), co_mentions)

    def _list_stories(self, filter: Filter, limit: int) -> list[ReportStory]:
        """Return the stories with the most matches of `filter`."""
        counts = count_by_story(self.reader, filter, limit)
        groups = [replace(filter, stories=(count.value,)) for count in counts]
        samples = select_representatives_per_group(
            self.reader, filter, groups, REPRESENTATIVE_COUNT
        )
        stories = []
        for count, group, views in zip(counts, groups, samples, strict=True):
            view = min(views, key=lambda view: view.language != ENGLISH)
            tone, article = _count_tones(self.reader, group), build_report(view, self.translate)
            stories.append(ReportStory(count.value, count.articles, tone, article))
        return stories


def _count_tones(reader: Reader, filter: Filter) -> ToneCounts:
    return ToneCounts.from_labels(t.label for t in read_article_tones(reader, filter).values())


def _set_shares(measures: list[Measures]) -> None:
    total = sum(item.articles for item in measures)
    for item in measures:
        item.share = item.articles / total if total else 0.0


def _get_commentary_key(subjects: list[ReportSubject]) -> str:
    names = sorted(subject.name.casefold() for subject in subjects if subject.is_client)
    bounds = subjects[0].filter.since, subjects[0].filter.until
    return compute_digest(*(int(bound.timestamp()) for bound in bounds if bound), *names)


def _describe_filters(filter: Filter) -> list[str]:
    fields = [f"{field.name} {' or '.join(field.values)}" for field in filter.fields()]
    return [*filter.queries, *fields, *["no copies"] * (not filter.copies)]

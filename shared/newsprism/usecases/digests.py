"""Use cases for digests: the top stories of a period, overall or by subject."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from msgspec import Struct

from newsprism.errors import NotFound
from newsprism.storage.alerts.coverage import count_articles_and_sources
from newsprism.storage.queries.articles import count_articles, read_articles
from newsprism.storage.queries.entities import EntityCount, rank_co_mentions
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.monitoring import is_comparable
from newsprism.storage.queries.outlets import compute_reach, select_top_outlet_numbers
from newsprism.storage.queries.periods import (
    get_default_period_end,
    restrict_to_last_days,
    subtract_clamped,
)
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.repeats import find_story_updates, remove_repeats
from newsprism.storage.queries.representatives import (
    select_representative_articles,
    select_representatives_per_group,
)
from newsprism.storage.queries.stories import list_top_stories, read_stories
from newsprism.storage.queries.story_ranking import count_stories
from newsprism.storage.queries.tones import ToneCounts, read_article_tones, resolve_subject_ids
from newsprism.storage.queries.topics import list_top_topics
from newsprism.storage.queries.views import ArticleView, Story
from newsprism.text.outlet_index import get_outlet_rank
from newsprism.text.representatives import ENGLISH
from newsprism.text.sites import extract_site
from newsprism.usecases.digest_assignment import StoryAssignment, get_rank
from newsprism.usecases.digest_subjects import (
    Subject,
    Subjects,
    authorise_subjects,
    resolve_subjects,
    validate_subjects,
)
from newsprism.usecases.reported_articles import (
    ELLIPSES,
    ReportedArticle,
    Translate,
    build_report,
    is_matched_in_body,
)
from newsprism.usecases.selection import MAX_DAYS, Selection

DEFAULT_STORY_LIMIT = 10
DEFAULT_HOURS, MAX_HOURS = 24, 24 * MAX_DAYS
MAX_REPORTS = 3  # Linked reports per story or topic.
CANDIDATE_COUNT = 8  # Representative articles from which the reports are selected.
STORY_CANDIDATE_COUNT = 40  # Higher, because the most typical reports repeat each other.
MAX_EMERGING_STORIES = 1000
MAX_CO_MENTIONS = 5


class Entry(Struct):
    """A story, counted over its articles in the period."""

    story: str
    headline: str  # `headline`, `language` and `extract` are those of the first report.
    language: str | None
    extract: str | None
    articles: int
    sources: int
    topic: str | None  # The name of the most frequent topic.
    reports: list[ReportedArticle]
    also: list[str] = []  # The titles of the other subjects that include the story.
    matching_articles: int = 0  # Those of `articles` that match the subject.
    is_update: bool = False  # An earlier issue of the briefing had the story.


class Chapter(Struct):
    """The stories of one subject."""

    title: str
    articles: int = 0
    sources: int = 0
    stories: int = 0
    entries: list[Entry] = []
    listed_above: int = 0  # The number of its stories listed under an earlier subject.
    articles_before: int | None = None  # The article count of the previous, equally long period.
    problem: str | None = None  # The error that makes the subject invalid.
    listed_below: int = 0  # The number of its stories listed under a later subject.
    tone: ToneCounts | None = None  # Towards the subject's names, if it has any.
    co_mentions: list[EntityCount] = []
    reach: int | None = None  # The sum of its outlets' audiences, if the project knows any.
    articles_without_audience: int = 0  # Set only with `reach`.


class NewTopic(Struct):
    id: str
    name: str
    articles: int
    since: datetime | None
    reports: list[ReportedArticle]


class Digest(Struct):
    title: str
    since: datetime
    until: datetime
    articles: int  # All articles of the period, regardless of subject.
    chapters: list[Chapter]
    topics: list[NewTopic] | None  # None if the digest has subjects.
    comment: str | None = None  # An editor's, with one paragraph per line.

    def list_story_ids(self) -> list[str]:
        return [entry.story for chapter in self.chapters for entry in chapter.entries]


def compile_digest(
    reader: Reader,
    subjects: Subjects,
    selection: Selection,
    *,
    hours: int | None = None,
    limit: int | None = None,
    translate: Translate | None = None,
    language: str = ENGLISH,
) -> Digest:
    """Return the digest of `selection`, with at most `limit` stories per subject.

    `hours` supplies a missing bound of the period. The default is the 24 hours up to the latest
    article. Reports in `language` are preferred.
    """
    period = selection.resolve(reader)
    if period.since is None:
        days = MAX_DAYS if selection.days == 0 else (hours or DEFAULT_HOURS) / 24
        period = restrict_to_last_days(reader, period, days)
    elif period.until is None:
        latest = max(period.since, get_default_period_end(reader, period.up_to_number))
        period = replace(period, until=period.since + timedelta(hours=hours) if hours else latest)
    assert period.since and period.until
    compiler = DigestCompiler(reader, limit or DEFAULT_STORY_LIMIT, translate, language)
    subjects = authorise_subjects(reader, validate_subjects(reader, subjects))
    return compiler.compile("News digest", subjects, period, period.since, period.until)


class DigestCompiler:
    """Compile one digest, in which each story is listed once.

    The stories of `required_ids` are listed beyond `limit`. Those of `sent_ids` are listed only
    with reports that add something to their articles before the period.
    """

    def __init__(
        self,
        reader: Reader,
        limit: int,
        translate: Translate | None,
        language: str,
        required_ids: Collection[str] = (),
        sent_ids: Collection[str] = (),
    ) -> None:
        self._required_ids, self._sent_ids = required_ids, sent_ids
        self._updates: dict[str, list[ArticleView]] = {}  # For the current chapter.
        self._reader, self._limit = reader, limit
        self._translate, self._language = translate, language
        self._entries: dict[str, Entry] = {}

    def compile(
        self, title: str, subjects: Subjects, period: Filter, since: datetime, until: datetime
    ) -> Digest:
        """Return the digest of the articles in `period`, dated from `since` to `until`."""
        period = subjects.apply_filters(period)
        try:
            article_count = count_articles(self._reader, period)
        except NotFound as error:  # A stored filter names a story that has been deleted.
            return Digest(title, since, until, 0, [Chapter(title, problem=str(error))], None)
        previous_since = subtract_clamped(since, until - since)
        comparable = is_comparable(self._reader, previous_since, since, until)
        previous = (previous_since, since) if comparable else None
        resolved = resolve_subjects(self._reader, subjects, period)
        counted = [self._count_chapter(subject, previous) for subject in resolved]
        self._fill_chapters([pair for pair in counted if pair[0].articles], period)
        chapters = [chapter for chapter, _ in counted]
        topics = None if subjects else self._list_new_topics(period, since)
        return Digest(title, since, until, article_count, chapters, topics)

    def build_entries(self, stories: Sequence[Story], filter: Filter) -> list[Entry]:
        """Return the entries of the top-ranked `stories`, from articles that match `filter`.

        Ties are broken by a match in the headline, the preferred language, and the outlet's rank.
        """
        ranks = sorted(map(get_rank, stories))[: self._limit]
        stories = [story for story in stories if get_rank(story) <= ranks[-1]]
        groups = [replace(filter, stories=(story.id,)) for story in stories]
        candidates = select_representatives_per_group(
            self._reader, filter, groups, STORY_CANDIDATE_COUNT
        )
        ranked = [
            (story, self._select_articles(story, group, views))
            for story, group, views in zip(stories, groups, candidates, strict=True)
            if views
        ]
        ranked.sort(key=lambda pair: (get_rank(pair[0]), *self._get_tie_breaker(pair[1][0])))
        return [self._build_entry(*pair) for pair in ranked[: self._limit]]

    def _count_chapter(
        self, subject: Subject, previous: tuple[datetime, datetime] | None
    ) -> tuple[Chapter, Filter]:
        """Return the chapter of `subject` without its entries, and the filter of its articles."""
        reader, filter = self._reader, subject.filter
        chapter = Chapter(subject.title, problem=subject.problem)
        if subject.problem:
            return chapter, filter
        try:
            if subject.emerging:
                emerged = list_top_stories(
                    reader, filter, emerging=True, limit=MAX_EMERGING_STORIES
                )
                if not emerged:
                    return chapter, filter
                filter = replace(filter, stories=tuple(story.id for story in emerged))
            elif previous:
                before = replace(filter, since=previous[0], until=previous[1], after_number=None)
                chapter.articles_before = count_articles(reader, before)
            chapter.articles, chapter.sources = count_articles_and_sources(reader, filter)
            chapter.stories = count_stories(reader, filter, emerging=False)
            if reader.outlets.outlets and (reach := compute_reach(reader, filter)).reach:
                chapter.reach = reach.reach
                chapter.articles_without_audience = reach.articles_without_audience
            if chapter.articles and resolve_subject_ids(reader, filter):
                tones = read_article_tones(reader, filter).values()
                chapter.tone = (
                    ToneCounts.from_labels(tone.label for tone in tones) if tones else None
                )
                chapter.co_mentions = rank_co_mentions(reader, filter, MAX_CO_MENTIONS)
        except NotFound as error:  # A stored query names a topic that has been renamed.
            chapter.problem = str(error)
        return chapter, filter

    def _fill_chapters(self, counted: Sequence[tuple[Chapter, Filter]], period: Filter) -> None:
        """Add the entries to each chapter, with their counts in the whole `period`."""
        filters = [filter for _, filter in counted]
        assignment = StoryAssignment(self._reader, filters, period, self._limit)
        for index, (chapter, filter) in enumerate(counted):
            self._updates = find_story_updates(self._reader, filter, self._sent_ids)
            excluded = {*self._entries, *(id for id, views in self._updates.items() if not views)}
            stories = assignment.list_candidates(index, excluded)
            chapter.entries = self.build_entries(stories, filter)
            excluded.update(entry.story for entry in chapter.entries)
            required_ids = [id for id in self._required_ids if id not in excluded]
            for story in assignment.list_assigned_stories(index, required_ids):
                chapter.entries += self.build_entries([story], filter)
            entries = {entry.story: entry for entry in chapter.entries}
            self._entries |= entries
            whole = replace(period, muted=filter.muted)
            for story in read_stories(self._reader, list(entries), whole):
                entry = entries[story.id]
                entry.articles, entry.sources = story.articles, max(len(story.sources), 1)
                for other_index in assignment.list_matching_subjects(story.id):
                    if other_index != index:
                        other, _ = counted[other_index]
                        entry.also.append(other.title)
                        other.listed_above += index < other_index
                        other.listed_below += index > other_index

    def _list_new_topics(self, period: Filter, since: datetime) -> list[NewTopic]:
        """Return the topics founded after `since`, with reports from stories not yet listed."""
        filter = replace(period, muted=False)
        topics = list_top_topics(self._reader, filter, founded_since=since, limit=2 * self._limit)
        groups = [replace(filter, topics=(topic.id,)) for topic in topics]
        candidates = select_representatives_per_group(self._reader, filter, groups, CANDIDATE_COUNT)
        new_topics, listed_ids = [], {*self._entries, *self._sent_ids}
        for topic, views in zip(topics, candidates, strict=True):
            views.sort(key=self._get_penalties)
            views = _deduplicate(views, lambda view: view.article.story.id)
            views = [view for view in views if view.article.story.id not in listed_ids]
            if topic.articles > 1 and views:
                reports = [
                    build_report(view, self._translate, with_extract=False)
                    for view in views[:MAX_REPORTS]
                ]
                new_topics.append(
                    NewTopic(topic.id, topic.name, topic.articles, topic.since, reports)
                )
            if len(new_topics) == self._limit:
                break
        return new_topics

    def _build_entry(self, story: Story, views: list[ArticleView]) -> Entry:
        reports = [build_report(view, self._translate, view is views[0]) for view in views]
        return Entry(
            story=story.id,
            headline=reports[0].headline,
            language=reports[0].language,
            extract=reports[0].extract,
            articles=story.articles,
            sources=max(len(story.sources), 1),
            topic=story.topic.name if story.topic else None,
            reports=reports,
            matching_articles=story.articles,
            is_update=story.id in self._updates,
        )

    def _select_articles(
        self, story: Story, filter: Filter, views: list[ArticleView]
    ) -> list[ArticleView]:
        """Return representative articles that differ from each other, the best first."""
        top_numbers = select_top_outlet_numbers(self._reader, filter, CANDIDATE_COUNT)
        if numbers := sorted(set(top_numbers) - {view.number for view in views}):
            views += read_articles(self._reader, numbers, filter)
        if self._language in story.languages and all(map(self._is_foreign, views)):
            in_language = replace(filter, languages=(self._language,))
            views += select_representative_articles(self._reader, in_language, 1)
        views = sorted(self._updates.get(story.id) or views, key=self._get_penalties)
        if len(story.sources) >= MAX_REPORTS:
            views = _deduplicate(views, _get_source_key)
        return remove_repeats(self._reader, views)[:MAX_REPORTS]

    def _get_tie_breaker(self, view: ArticleView) -> tuple[float, ...]:
        return is_matched_in_body(view), self._is_foreign(view), *self._get_outlet_rank(view)

    def _get_penalties(self, view: ArticleView) -> tuple[float, ...]:
        defects = not view.article.url, not view.excerpt, view.headline.endswith(ELLIPSES)
        return self._is_foreign(view), *self._get_outlet_rank(view), *defects

    def _get_outlet_rank(self, view: ArticleView) -> tuple[float, float]:
        outlet = self._reader.outlets.find_outlet(view.publisher, view.article.source)
        return get_outlet_rank(outlet)

    def _is_foreign(self, view: ArticleView) -> bool:
        return view.article.language != self._language


def _get_source_key(view: ArticleView) -> object:
    return view.article.source or extract_site(view.article.url) or view.number


def _deduplicate(
    views: Sequence[ArticleView], key: Callable[[ArticleView], object]
) -> list[ArticleView]:
    """Return the first of `views` for each value of `key`."""
    distinct: dict[object, ArticleView] = {}
    for view in views:
        distinct.setdefault(key(view), view)
    return list(distinct.values())

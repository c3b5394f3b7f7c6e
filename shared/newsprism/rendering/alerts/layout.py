"""The layout of digests and alerts as documents, without internal ids."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta, tzinfo
from typing import Literal

from newsprism.rendering.alerts.crises import describe_crisis
from newsprism.rendering.alerts.documents import (
    Block,
    Document,
    Line,
    Span,
    build_console_url,
    format_count,
    format_list,
    format_local_time,
    format_period,
    make_line,
)
from newsprism.rendering.alerts.markup import render_html, render_markdown
from newsprism.rendering.entities import format_entity_counts, format_tone_counts
from newsprism.storage.alerts.watches import Watch
from newsprism.text.query.excerpts import create_excerpt
from newsprism.usecases.crises import Crisis
from newsprism.usecases.digests import Chapter, Digest, Entry, NewTopic
from newsprism.usecases.reported_articles import ReportedArticle

Format = Literal["markdown", "html"]

MAX_NAME_LENGTH = 80  # A longer query is truncated when used as a name.
MAX_NAMES = 5


def render_digest(digest: Digest, format: Format, zone: tzinfo) -> str:
    """Return `digest` as Markdown or as a self-contained HTML page."""
    document = _build_digest(digest, zone, None)
    return render_html(document) if format == "html" else render_markdown(document)


def build_digest_message(digest: Digest, zone: tzinfo, console_url: str | None) -> Document:
    """Return `digest` with the date in its title, to distinguish it in an inbox."""
    day = format_local_time(digest.until - timedelta(microseconds=1), zone, "%B %Y")
    return _build_digest(digest, zone, console_url)._replace(title=f"{digest.title}, {day}")


def build_article_alert(
    watch: Watch,
    reports: Sequence[ReportedArticle],
    also: Mapping[str, Sequence[str]],
    zone: tzinfo,
    console_url: str | None,
) -> Document:
    """Return an alert. `also` maps article keys to the names of other matching watches."""
    blocks = [
        [
            make_line("subheading", _build_link(report)),
            make_line(
                "facts",
                *_list_attribution(report, zone),
                _format_other_matches(also.get(report.key, ())),
            ),
            make_line("text", report.extract),
        ]
        for report in reports
    ]
    if link := build_console_url(console_url, f"/watches?id={watch.id}"):
        blocks.append([make_line("facts", Span("All matches of this watch", link))])
    title = f"Watching {_truncate_name(watch.name)}: {format_count(len(reports), 'new article')}"
    return Document(title, blocks)


def build_emerging_alert(
    watch: Watch, entries: Sequence[Entry], zone: tzinfo, console_url: str | None
) -> Document:
    name = _truncate_name(watch.name) if watch.query or watch.topic else "Emerging"
    title = f"{name}: {format_count(len(entries), 'new story', 'new stories')}"
    return Document(title, [_build_entry(entry, zone, console_url) for entry in entries])


def build_crisis_alert(
    crisis: Crisis, entries: Sequence[Entry], zone: tzinfo, console_url: str | None
) -> Document:
    """Return an alert with the counts of `crisis`, and the stories behind it in `entries`."""
    summary = describe_crisis(crisis), f"up to {format_local_time(crisis.until, zone)} ({zone})"
    blocks = [[make_line("facts", *summary)]]
    blocks += [_build_entry(entry, zone, console_url) for entry in entries]
    if link := build_console_url(console_url, f"/watches?id={crisis.watch}"):
        blocks.append([make_line("facts", Span("All matches of this watch", link))])
    subject = "negative coverage" if crisis.kind == "negative" else "coverage"
    return Document(f"Crisis alert: {subject} of {_truncate_name(crisis.name)} is surging", blocks)


def _build_digest(digest: Digest, zone: tzinfo, console_url: str | None) -> Document:
    scope = " monitored" if digest.topics is None else ""
    bounds = format_period(digest.since, digest.until, zone)
    period = f"{format_count(digest.articles, 'article')}{scope} {bounds}"
    blocks: list[Block] = [[make_line("facts", period)]]
    if digest.comment:
        blocks += [[make_line("text", paragraph)] for paragraph in digest.comment.splitlines()]
    if len(digest.chapters) > 1:
        counts = (
            f"{_truncate_name(chapter.title)}: {_format_volume(chapter)}"
            for chapter in digest.chapters
        )
        blocks += [[make_line("item", count) for count in counts]]
    for chapter in digest.chapters:
        blocks += _build_chapter(chapter, digest.topics is None, zone, console_url)
    if digest.topics:
        first, *rest = map(_build_new_topic, digest.topics)
        blocks += [[make_line("heading", "New topics"), *first], *rest]
    return Document(digest.title, blocks)


def _build_chapter(
    chapter: Chapter, is_subject: bool, zone: tzinfo, console_url: str | None
) -> Iterator[Block]:
    header = [make_line("heading", _truncate_name(chapter.title))]
    if chapter.problem:
        header.append(make_line("text", f"This subject could not be looked up: {chapter.problem}."))
    elif not chapter.stories:
        header.append(make_line("text", "No news in this period."))
    elif is_subject:
        stories = format_count(chapter.stories, "story", "stories")
        if elsewhere_count := chapter.listed_above + chapter.listed_below:
            stories += f", {elsewhere_count:,} under another subject"
        if chapter.entries and len(chapter.entries) + elsewhere_count < chapter.stories:
            stories += f", the top {len(chapter.entries):,} below"
        counts = _format_volume(chapter), format_count(max(chapter.sources, 1), "source")
        header.append(make_line("facts", *counts, stories, _format_reach(chapter)))
        tone = f"Tone: {format_tone_counts(chapter.tone)}" if chapter.tone else None
        names = format_entity_counts(chapter.co_mentions)
        if tone or names:
            header.append(make_line("facts", tone, names and f"Named with {names}"))
    if chapter.stories and not (chapter.entries or chapter.listed_above or chapter.listed_below):
        header.append(make_line("text", "Nothing further to report."))
    # The heading shares a block with the first story, so that no message ends with it.
    first, *rest = [_build_entry(entry, zone, console_url) for entry in chapter.entries] or [[]]
    yield [*header, *first]
    yield from rest


def _format_reach(chapter: Chapter) -> str | None:
    if chapter.reach is None:
        return None
    count = chapter.articles_without_audience
    remark = f" (audience unknown for {format_count(count, 'article')})" if count else ""
    return f"reach {chapter.reach:,}{remark}"


def _format_volume(chapter: Chapter) -> str:
    count, before = chapter.articles, chapter.articles_before
    if before is None or before == count:
        return format_count(count, "article")
    return f"{format_count(count, 'article')}, {'up' if count > before else 'down'} from {before:,}"


def _build_entry(entry: Entry, zone: tzinfo, console_url: str | None) -> list[Line]:
    first, *others = entry.reports
    counts = format_count(entry.sources, "source"), format_count(entry.articles, "article")
    reach = Span(", ".join(counts), build_console_url(console_url, f"/stories/{entry.story}"))
    update = "Update" if entry.is_update else None
    is_partial = 0 < entry.matching_articles < entry.articles
    share = f"{entry.matching_articles:,} on this subject" if is_partial else None
    facts = reach if entry.articles > 1 else None, share, _format_other_matches(entry.also)
    return [
        make_line("subheading", _build_link(first)),
        make_line("facts", update, *_list_attribution(first, zone), *facts),
        make_line("text", entry.extract),
        *(make_line("item", _build_link(report), report.source) for report in others),
    ]


def _build_new_topic(topic: NewTopic) -> list[Line]:
    return [
        make_line("subheading", topic.name),
        make_line("facts", format_count(topic.articles, "article")),
        *(make_line("item", _build_link(report), report.source) for report in topic.reports),
    ]


def _list_attribution(report: ReportedArticle, zone: tzinfo) -> list[str | None]:
    from babel import Locale

    language = Locale("en").languages.get(report.translated_from or "")
    time = format_local_time(report.time, zone) if report.time else None
    return [report.source, time, language and f"translated from {language}"]


def _format_other_matches(names: Sequence[str]) -> str | None:
    labels = [_truncate_name(name) for name in names[:MAX_NAMES]]
    if len(names) > MAX_NAMES:
        labels.append(format_count(len(names) - MAX_NAMES, "other"))
    return f"also matches {format_list(labels)}" if labels else None


def _build_link(report: ReportedArticle) -> Span:
    return Span(report.headline, report.url)


def _truncate_name(name: str) -> str:
    return create_excerpt(name, MAX_NAME_LENGTH)

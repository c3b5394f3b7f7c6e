"""Composition of queued messages from the current state, so forgotten articles are omitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from newsprism.notifier.messages import Message
from newsprism.notifier.reports import compose_report
from newsprism.rendering.alerts.layout import (
    build_article_alert,
    build_crisis_alert,
    build_digest_message,
    build_emerging_alert,
)
from newsprism.settings import Settings
from newsprism.storage.alerts.briefings import read_issue
from newsprism.storage.alerts.coverage import find_matching_stories
from newsprism.storage.alerts.crises import read_crises
from newsprism.storage.alerts.history import read_reported_stories
from newsprism.storage.alerts.matches import read_event_stories
from newsprism.storage.alerts.outbox import QueuedMessage, read_message_items
from newsprism.storage.alerts.watches import ALL_EMERGING, Watch
from newsprism.storage.queries.articles import read_articles
from newsprism.storage.queries.filter import EMPTY_FILTER, Filter
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.stories import read_stories
from newsprism.usecases.briefing_issues import compile_issue
from newsprism.usecases.briefings import Briefing
from newsprism.usecases.crises import load_crisis
from newsprism.usecases.digests import DigestCompiler
from newsprism.usecases.reported_articles import Translate, build_report
from newsprism.usecases.reports.scheduling import build_issue_request

MAX_CRISIS_STORIES = 3


@dataclass(frozen=True)
class Composer:
    settings: Settings
    translate: Translate | None

    def compose_issue(self, reader: Reader, queued: QueuedMessage, briefing: Briefing) -> Message:
        """Return the latest issue of `briefing`."""
        issue, language = read_issue(reader.connection, briefing.id), self.settings.name_language
        if briefing.report:
            request = build_issue_request(briefing, issue.period.until)
            return compose_report(reader, queued.id, request, self.translate, self.settings)
        digest, _ = compile_issue(reader, briefing, issue, self.translate, language)
        zone = briefing.schedule.get_zone()
        document = build_digest_message(digest, zone, self.settings.console_url)
        total = sum(len(chapter.entries) for chapter in digest.chapters)
        return Message(queued.id, "briefing", document, {"total": total, "digest": digest})

    def compose_alert(
        self, reader: Reader, queued: QueuedMessage, watch: Watch, watches: Mapping[str, Watch]
    ) -> Message | None:
        """Return the alert of `watch`, or None if no item remains. `watches` is keyed by id."""
        others: dict[int, list[Watch]] = {}  # The other matching watches of each item.
        for item, ids in read_message_items(reader.connection, queued).items():
            matched = (watches[id] for id in ids if id in watches)
            matched = (other for other in matched if not _is_excluded(reader, other, item))
            if active := {other.id: other for other in matched if not other.muted}:
                others[item] = [other for other in active.values() if other.id != watch.id]
        compose = self._compose_stories if watch.emerging else self._compose_articles
        return compose(reader, queued, watch, others)

    def compose_crisis(self, reader: Reader, queued: QueuedMessage, watch: Watch) -> Message | None:
        """Return the crisis alert of `watch`, or None if none of its articles remains."""
        (row,) = read_crises(reader.connection, 1, number=queued.crisis)
        crisis, stories, filter = load_crisis(reader, watch, row, MAX_CRISIS_STORIES)
        if not stories:
            return None
        entries = self._create_compiler(reader, len(stories)).build_entries(stories, filter)
        entries.sort(key=lambda entry: entry.story != stories[0].id)  # It is `crisis.story`.
        zone, console_url = self.settings.zone(), self.settings.console_url
        document = build_crisis_alert(crisis, entries, zone, console_url)
        fields = {"total": len(entries), "watch": _summarise_watch(watch), "crisis": crisis}
        return Message(queued.id, "crisis", document, fields)

    def _compose_articles(
        self, reader: Reader, queued: QueuedMessage, watch: Watch, others: dict[int, list[Watch]]
    ) -> Message | None:
        numbers, filter = list(others), EMPTY_FILTER
        if numbers and watch.query and not watch.problem:  # The query selects each extract.
            bounds = Filter(after_number=numbers[0] - 1, up_to_number=numbers[-1])
            filter = watch.build_filter(bounds, copies=True)
        views = read_articles(reader, numbers, filter)
        if not views:
            return None
        views.sort(key=lambda view: view.time, reverse=True)
        also = {view.article.key: others[view.number] for view in views if others[view.number]}
        document = build_article_alert(
            watch,
            [build_report(view, self.translate) for view in views],
            {key: [other.name for other in watches] for key, watches in also.items()},
            self.settings.zone(),
            self.settings.console_url,
        )
        fields = {
            "total": len(views),
            "watch": _summarise_watch(watch),
            "articles": [structs.replace(view.article, meta={}) for view in views],
            "also_matched": {key: list(map(_summarise_watch, also[key])) for key in also},
        }
        return Message(queued.id, "watch", document, fields)

    def _compose_stories(
        self, reader: Reader, queued: QueuedMessage, watch: Watch, others: dict[int, list[Watch]]
    ) -> Message | None:
        by_sequence = {
            sequence: story
            for sequence, story_id in read_event_stories(reader.connection, others).items()
            for story in read_stories(reader, [story_id])
        }
        # Since they emerged, stories may have merged with each other or with a reported story.
        # A partly delivered message has recorded its own stories, which must not be excluded.
        story_ids = () if queued.delivered_at else {story.id for story in by_sequence.values()}
        reported = read_reported_stories(reader.connection, story_ids)
        stories = {
            story.id: story
            for sequence, story in by_sequence.items()
            if not any((other.id, story.id) in reported for other in (watch, *others[sequence]))
        }
        compiler = self._create_compiler(reader, len(stories))
        entries = compiler.build_entries([stories[id] for id in sorted(stories)], EMPTY_FILTER)
        if not entries:
            return None
        zone, console_url = self.settings.zone(), self.settings.console_url
        document = build_emerging_alert(watch, entries, zone, console_url)
        fields: dict[str, Any] = {
            "total": len(entries),
            "stories": [stories[entry.story] for entry in entries],
            "watch": None if watch.id == ALL_EMERGING.id else _summarise_watch(watch),
        }
        return Message(queued.id, "emerging", document, fields)

    def _create_compiler(self, reader: Reader, limit: int) -> DigestCompiler:
        return DigestCompiler(reader, limit, self.translate, self.settings.name_language)


def _is_excluded(reader: Reader, watch: Watch, item: int) -> bool:
    """Return whether a verdict excludes the queued `item`, an article or a story event."""
    if not watch.has_rejections or watch.is_invalid:
        return False
    if not watch.emerging:
        return bool(reader.get_relevance(watch.id).find_irrelevant([item]))
    stories = read_stories(reader, list(read_event_stories(reader.connection, [item]).values()))
    story_ids = [story.id for story in stories]
    return not find_matching_stories(reader, watch.build_filter(copies=True), story_ids)


def _summarise_watch(watch: Watch) -> dict[str, str | None]:
    return {"id": watch.id, "name": watch.name, "query": watch.query, "topic": watch.topic}

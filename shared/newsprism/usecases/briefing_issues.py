"""The contents of a briefing's issue: its period's digest, with the editor's changes."""

from msgspec import structs

from newsprism.core.events import timestamp_to_datetime
from newsprism.storage.alerts.briefings import CoveredPeriod, Issue, IssueEdits, read_period
from newsprism.storage.clusters import STORIES, TOPICS
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.usecases.briefings import Briefing
from newsprism.usecases.digests import Digest, DigestCompiler, Entry, NewTopic
from newsprism.usecases.reported_articles import Translate

BACKFILL_AGE = 86_400  # Seconds between publication and arrival that mark a backfill.


def get_next_period(reader: Reader, briefing: Briefing, now: float) -> CoveredPeriod:
    """Return the period from the previous issue to `now`, which spans any outage."""
    last_number = reader.last_number
    if previous := read_period(reader.connection, briefing.id):
        after_number = previous.up_to_number
        return CoveredPeriod(previous.until, now, after_number, max(last_number, after_number))
    since = briefing.schedule.get_previous_time(briefing.next_at)
    return CoveredPeriod(since.timestamp(), now, None, last_number)


def compile_issue(
    reader: Reader, briefing: Briefing, issue: Issue, translate: Translate | None, language: str
) -> tuple[Digest, list[Entry | NewTopic]]:
    """Return the digest of `issue`, with late arrivals that are not backfills, and its drops."""
    period, edits = issue.period, resolve_edits(reader, issue.edits)
    filter = Filter(
        since=timestamp_to_datetime(
            period.since - (0 if period.after_number is None else BACKFILL_AGE)
        ),
        after_number=period.after_number,
        up_to_number=period.up_to_number,
    )
    compiler = DigestCompiler(
        reader,
        briefing.stories,
        translate,
        language,
        required_ids=(*edits.pinned, *edits.dropped),
        sent_ids={
            story.id for story in STORIES.resolve(reader.connection, issue.sent_ids).values()
        },
    )
    since, until = timestamp_to_datetime(period.since), timestamp_to_datetime(period.until)
    digest = compiler.compile(briefing.name, briefing.subjects, filter, since, until)
    return digest, _apply_edits(digest, edits)


def resolve_ids(reader: Reader, ids: set[str]) -> dict[str, str]:
    """Return the id after any merges, for each of `ids` that is a story or a topic."""
    current_ids = {id: topic.id for id, topic in TOPICS.resolve(reader.connection, ids).items()}
    stories = STORIES.resolve(reader.connection, ids)
    return current_ids | {id: story.id for id, story in stories.items()}


def resolve_edits(reader: Reader, edits: IssueEdits) -> IssueEdits:
    """Return `edits` with ids after any merges. A pin precedes a drop of the same merged story."""
    current_ids = resolve_ids(reader, {*edits.dropped, *edits.pinned, *edits.order})
    dropped, pinned, order = (
        tuple(dict.fromkeys(current_ids[id] for id in ids if id in current_ids))
        for ids in (edits.dropped, edits.pinned, edits.order)
    )
    dropped = tuple(id for id in dropped if id not in pinned)
    return structs.replace(edits, dropped=dropped, pinned=pinned, order=order)


def _apply_edits(digest: Digest, edits: IssueEdits) -> list[Entry | NewTopic]:
    """Change `digest` in place, and return the stories and topics that were removed."""
    indexes = {id: index for index, id in enumerate(edits.order)}
    dropped: list[Entry | NewTopic] = []
    digest.comment = edits.comment or None
    for index, chapter in enumerate(digest.chapters):
        removed = [entry for entry in chapter.entries if entry.story in edits.dropped]
        dropped += removed
        chapter.entries = sorted(
            (entry for entry in chapter.entries if entry.story not in edits.dropped),
            key=lambda item: (
                item.story not in edits.pinned,
                indexes.get(item.story, len(indexes)),
            ),
        )
        for other_index, other in enumerate(digest.chapters):
            count = sum(other.title in entry.also for entry in removed)
            other.listed_above -= min(count * (index < other_index), other.listed_above)
            other.listed_below -= min(count * (index > other_index), other.listed_below)
    if digest.topics:
        dropped += [topic for topic in digest.topics if topic.id in edits.dropped]
        digest.topics = [topic for topic in digest.topics if topic.id not in edits.dropped]
    return dropped

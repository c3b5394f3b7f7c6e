"""Rebuilding what `export` prints from the public Kafka topics."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from newsprism.core.events.articles import MAX_KNOWN_NOVELTY, Labeled, TopicLabel
from newsprism.core.events.entities import EntityEvent, combine_entity_labels
from newsprism.core.events.stories import StoryEvent
from newsprism.core.events.topics import TopicEvent

E = TypeVar("E", TopicEvent, StoryEvent, EntityEvent)


def rebuild(
    labeled: Iterable[Labeled],
    topic_events: Iterable[TopicEvent],
    story_events: Iterable[StoryEvent],
    entity_events: Iterable[EntityEvent] = (),
) -> list[Labeled]:
    """Return the articles with their current labels. Each input must be in stream order."""
    articles = {article.key: article for article in labeled}
    _apply_topic_events(articles, _deduplicate(topic_events))
    _apply_story_events(articles, _deduplicate(story_events))
    _apply_entity_events(articles, _deduplicate(entity_events))
    return list(articles.values())


def _apply_topic_events(articles: dict[str, Labeled], events: Iterable[TopicEvent]) -> None:
    names: dict[str, str] = {}
    redirects: dict[str, str] = {}
    promotions: dict[str, str] = {}
    for event in events:
        for key, revision in event.moved.items():
            if (article := articles.get(key)) and (article.revision, article.status) == (
                revision,
                "new",
            ):
                articles[key] = replace(
                    article, topics=[replace(article.topics[0], id=event.topic)]
                )
        for new in event.articles:
            if (article := articles.get(new.key)) and article.revision == new.revision:
                labels = {"status": new.status, "novelty": new.novelty, "topics": new.topics}
                articles[new.key] = replace(article, **labels)
        if event.type == "merged" and event.into:
            redirects[event.topic] = event.into
        elif event.type == "promoted":
            promotions[event.topic] = event.into or event.name
            names[promotions[event.topic]] = event.name
        elif event.type != "relabeled":
            names[event.topic] = event.name
        if event.type == "restored":
            redirects.pop(event.topic, None)
            promotions.pop(event.topic, None)

    for key, article in articles.items():
        ids = [_resolve_id(label.id, redirects) for label in article.topics]
        if article.status == "new" and ids[0] in promotions:
            ids = [promotions[ids[0]]]
            article = replace(
                article, status="known", novelty=min(article.novelty, MAX_KNOWN_NOVELTY)
            )
        topics = [
            TopicLabel(id, names.get(id, label.name), label.score)
            for id, label in zip(ids, article.topics, strict=True)
        ]
        articles[key] = replace(article, topics=topics)


def _apply_story_events(articles: dict[str, Labeled], events: Iterable[StoryEvent]) -> None:
    names: dict[str, str] = {}
    redirects: dict[str, str] = {}
    sources: dict[str, int] = {}
    recounted_ids: set[str] = set()
    events = list(events)
    for event in events:
        if not event.story:
            continue
        id = event.into or event.story
        names[id], sources[id] = event.name, event.sources
        redirects |= {event.story: event.into} if event.into else {}
        if event.type == "restored":
            redirects.pop(id, None)
        if event.type in ("recounted", "split", "moved"):
            recounted_ids.add(id)
        for key, revision in event.moved.items():
            if (article := articles.get(key)) and article.revision == revision:
                articles[key] = replace(article, story=replace(article.story, id=id))
    # Streams of format 2 have no `recounted` events, and their counts never fall.
    recounted_ids = {_resolve_id(id, redirects) for id in recounted_ids}
    for article in articles.values():
        if (id := _resolve_id(article.story.id, redirects)) not in recounted_ids:
            sources[id] = max(article.story.sources, sources.get(id, 0))

    for key, article in articles.items():
        id = _resolve_id(article.story.id, redirects)
        story = replace(
            article.story, id=id, name=names.get(id, article.story.name), sources=sources[id]
        )
        articles[key] = replace(article, story=story)
    _apply_reattributions(articles, events, redirects)


def _apply_reattributions(
    articles: dict[str, Labeled], events: Iterable[StoryEvent], redirects: dict[str, str]
) -> None:
    # Copies by story and original's key, or its id in messages of formats 1 and 2.
    copies: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key, article in articles.items():
        if article.duplicate_of is not None:
            copies[article.story.id, article.duplicate_of_key or article.duplicate_of].append(key)
    for event in events:
        if event.story and (change := event.reattribution):
            former = articles.get(change.former_key)
            if former and former.revision == change.former_revision:
                story, keys = former.story.id, [former.key]  # It may have moved since the event.
            else:
                story, keys = _resolve_id(event.story, redirects), []
            for former_original in (change.former_key, change.former):
                keys += copies.pop((story, former_original), [])
            copies[story, change.original_key or change.original] += keys
            for key in keys:
                articles[key] = replace(
                    articles[key],
                    duplicate_of=change.original,
                    duplicate_of_key=change.original_key,
                )


def _apply_entity_events(articles: dict[str, Labeled], events: Iterable[EntityEvent]) -> None:
    attributes: dict[str, dict[str, object]] = {}
    redirects: dict[str, str] = {}
    for event in events:
        if event.entity:
            attributes[event.into or event.entity] = {"name": event.name, "type": event.entity_type}
            if event.into:
                redirects[event.entity] = event.into
            elif event.type == "restored":
                redirects.pop(event.entity, None)
        elif (article := articles.get(event.article or "")) and article.revision == event.revision:
            articles[article.key] = replace(article, entities=event.entities)
    for key, article in articles.items():
        labels = (replace(label, id=_resolve_id(label.id, redirects)) for label in article.entities)
        labels = (replace(label, **attributes.get(label.id, {})) for label in labels)
        articles[key] = replace(article, entities=combine_entity_labels(labels))


def _deduplicate(events: Iterable[E]) -> Iterable[E]:
    return {event.id: event for event in events}.values()


def _resolve_id(id: str, redirects: dict[str, str]) -> str:
    while id in redirects:
        id = redirects[id]
    return id

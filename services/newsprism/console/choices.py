"""The values that pickers and filters offer."""

from collections import Counter
from typing import Any, Literal

from msgspec import Struct

from newsprism.console.rendering import get_country_name, get_language_name
from newsprism.rendering.alerts.documents import format_count
from newsprism.storage.queries.counts import suggest_values
from newsprism.storage.queries.lookup import Facet, list_facet_values
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.topics import find_topics

TopicField = Literal["topic", "label", "known_topic", "discovered_topic"]
Field = Literal[TopicField, "source", "language", "country", "section"]

# A known topic without articles is useless as a filter, but a decision can assign it.
_TOPIC_OPTIONS: dict[str, dict[str, Any]] = {
    "topic": {"include_empty": False},
    "label": {},
    "known_topic": {"status": "known"},
    "discovered_topic": {"status": "new"},
}


class Choice(Struct):
    value: str  # accepted by filters and decisions
    label: str


def get_facet_names(reader: Reader, facet: Facet) -> dict[str, str]:
    """Return the display name of each stored value of `facet`, sorted by name."""
    values = list_facet_values(reader.connection, facet)
    names = {value: format_facet_value(value, facet) for value in values}
    return dict(sorted(names.items(), key=lambda item: item[1].casefold()))


def format_facet_value(value: str, facet: str) -> str:
    match facet:
        case "language":
            return get_language_name(value)
        case "country":
            return get_country_name(value)
        case "section":
            return value.capitalize()
    return value


def suggest_choices(
    reader: Reader, field: Field, text: str, limit: int, excluded_id: str = ""
) -> list[Choice]:
    """Return the values of `field` that contain `text`. Topics that share a name go by id."""
    if field == "source":
        return [Choice(value, value) for value in suggest_values(reader, field, text, limit)]
    if field in ("language", "country", "section"):
        names = get_facet_names(reader, field).items()
        matches = [item for item in names if text.casefold() in " ".join(item).casefold()]
        return [Choice(*item) for item in matches[:limit]]
    topics = find_topics(reader, text.strip(), limit, **_TOPIC_OPTIONS[field])
    name_counts = Counter(topic.name.casefold() for topic in topics)
    choices = []
    for topic in topics:
        if topic.id == excluded_id:
            continue
        kind = "known" if topic.status == "known" else "discovered"
        label = f"{kind}, {format_count(topic.articles, 'article')}"
        is_unique = name_counts[topic.name.casefold()] == 1
        choices.append(
            Choice(topic.name, label) if is_unique else Choice(topic.id, f"{topic.name} ({label})")
        )
    return choices

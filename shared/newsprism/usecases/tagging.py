"""Tagging stored articles: all of them, or the sentences in which a watch's names occur."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

from newsprism.core.events import Mention
from newsprism.storage import counters
from newsprism.storage.entities.mentions import read_entity_labels
from newsprism.storage.entities.tagging import (
    StoredText,
    add_mentions,
    count_untagged,
    list_partly_embedded,
    read_texts,
    read_untagged,
)
from newsprism.storage.entities.window import invalidate_window, load_window
from newsprism.storage.opening import State
from newsprism.storage.queries.arrivals import match_names
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader, open_reader
from newsprism.text.index_terms import extract_index_terms
from newsprism.text.query.excerpts import MAX_SENTENCE_LENGTH, find_matching_sentence
from newsprism.text.query.patterns import Pattern
from newsprism.text.query.syntax import Words

Tag = Callable[[Sequence[str]], Sequence[Sequence[Mention]]]

BATCH_SIZE = 256  # articles per transaction
_POSITION = "entities:tagged"  # the number of the last article that the backfill has read


def count_articles_to_tag(state: State, restart: bool = False) -> int:
    with state.database.read() as connection:
        return count_untagged(connection, 0 if restart else counters.read(connection, _POSITION))


def tag_stored_articles(state: State, tag: Tag, restart: bool = False) -> Iterator[tuple[int, int]]:
    """Tag the articles that have no entities, from where the last call stopped unless `restart`.

    After each transaction, yield how many articles it read, and how many of them name an entity.
    """
    with state.database.read() as connection:
        position = 0 if restart else counters.read(connection, _POSITION)
        window = load_window(connection, position)
    while True:
        with state.database.read() as connection:
            texts = read_untagged(connection, position, BATCH_SIZE)
        tagged = dict(
            zip(texts, tag([text.passage for text in texts]) if texts else (), strict=True)
        )
        with state.database.write() as connection:
            if not texts:
                return invalidate_window(connection)
            named_count, position = add_mentions(connection, tagged, window), texts[-1].number
            counters.write(connection, _POSITION, position)
        yield len(texts), named_count


def tag_watched_names(
    state: State,
    tag: Tag,
    filters: Sequence[Filter],
    after_sequence: int,
    up_to_sequence: int,
    projects: Sequence[str] = (),
) -> None:
    """Tag each name of `filters` that a new article has only outside its passage.

    `projects` has the project of each filter, by default the actor's.
    """
    sentences: dict[StoredText, dict[str, list[Pattern]]] = defaultdict(lambda: defaultdict(list))
    with open_reader(state) as reader:
        for text, sentence, pattern in _find_untagged_names(
            reader, filters, projects, after_sequence, up_to_sequence
        ):
            sentences[text][sentence].append(pattern)
    if not sentences:
        return
    results = iter(tag([sentence for group in sentences.values() for sentence in group]))
    tagged = {
        text: [
            mention
            for patterns, mentions in zip(group.values(), islice(results, len(group)), strict=True)
            for mention in mentions
            if any(_occurs_in(pattern, mention.spelling, text) for pattern in patterns)
        ]
        for text, group in sentences.items()
    }
    with state.database.write() as connection:
        add_mentions(connection, tagged, None)


def _find_untagged_names(
    reader: Reader,
    filters: Sequence[Filter],
    projects: Sequence[str],
    after_sequence: int,
    up_to_sequence: int,
) -> Iterator[tuple[StoredText, str, Pattern]]:
    if not (candidates := list_partly_embedded(reader.connection, after_sequence, up_to_sequence)):
        return
    names = list(
        dict.fromkeys(
            name
            for filter, project in zip_longest(filters, projects)
            for name in _list_names(reader.for_project(project or reader.project), filter)
        )
    )
    matches = match_names(reader, names, candidates)
    numbers = {number for _, matched in matches for number in matched}
    texts = {text.number: text for text in read_texts(reader.connection, numbers)}
    labels = read_entity_labels(reader.connection, numbers)
    for pattern, matched in matches:
        for text in map(texts.__getitem__, matched):
            spellings = (item for label in labels.get(text.number, ()) for item in label.spellings)
            if not any(_occurs_in(pattern, part, text) for part in (text.passage, *spellings)):
                sentence = find_matching_sentence(text.title, text.body, text.language, [pattern])
                yield text, (sentence or "")[: 2 * MAX_SENTENCE_LENGTH], pattern


def _list_names(reader: Reader, filter: Filter) -> Iterator[Words]:
    """Yield the words of `filter` that are names, and the names of its entities."""
    for target in reader.list_tone_targets(filter):
        if not isinstance(target, Words):
            for value in target.values:
                entities = reader.entities.find_entities(value)
                yield Words(entities[0].spellings[0].text if entities else value)
        elif reader.entities.is_name(target):
            yield replace(target, part=None)


def _occurs_in(pattern: Pattern, part: str, text: StoredText) -> bool:
    return pattern.occurs_in(extract_index_terms(part, text.language))

"""Use cases for watches: saved queries and topics that raise alerts."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import get_args

import msgspec

from newsprism.clustering.records import TopicRecord
from newsprism.core.access import DEFAULT_PROJECT
from newsprism.core.events import compute_digest, timestamp_to_datetime
from newsprism.errors import BadRecord, Conflict, InvalidInput
from newsprism.settings.alerts import NO_DESTINATION
from newsprism.storage.alerts import watches as storage
from newsprism.storage.alerts.briefings import read_briefing_rows
from newsprism.storage.alerts.matches import read_latest_position
from newsprism.storage.alerts.outbox import cancel_alerts
from newsprism.storage.alerts.watches import ALL_EMERGING, Role, Watch, validate_query
from newsprism.storage.database import Database
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.topics import get_topic, resolve_topic_ids
from newsprism.storage.queries.watch_references import WatchNotFoundError, decode_aliases
from newsprism.storage.statements import AnyRow
from newsprism.text.index_terms import split_words
from newsprism.text.query.parser import parse_query
from newsprism.text.query.patterns import MAX_ACRONYM_LENGTH
from newsprism.text.query.syntax import About, Words, iter_leaves
from newsprism.text.single_line import to_single_line
from newsprism.usecases.changes import begin_change
from newsprism.usecases.destinations import resolve_destination
from newsprism.usecases.filter_queries import format_field_query

MAX_WATCHES = 500  # Per project.
MAX_NAME_LENGTH = 100
MAX_ALIASES = 50
MIN_STRICTNESS, MAX_STRICTNESS = 0.1, 3.0


class WatchExistsError(Conflict):
    def __init__(self, watch: Watch, options: list[str]) -> None:
        super().__init__(
            f"watch {watch.name} ({watch.id}) already exists with a different "
            f"{' and '.join(options)}: change it on its page, with `watches change` or with PATCH"
        )
        self.watch = watch


class WatchInUseError(Conflict):
    def __init__(self, watch: Watch, briefing: str) -> None:
        super().__init__(
            f"watch {watch.name} is a subject of briefing {briefing}: "
            "change or remove the briefing first"
        )
        self.watch = watch


def list_watches(reader: Reader) -> list[Watch]:
    """Return the watches of `reader.project`, sorted by name."""
    return _decode_watches(reader, storage.read_watch_rows(reader.connection, reader.project))


def list_article_watches(reader: Reader) -> list[Watch]:
    """Return the valid watches of `reader.project` that alert for articles."""
    return [watch for watch in list_watches(reader) if not (watch.emerging or watch.is_invalid)]


def list_all_watches(reader: Reader, projects: Sequence[str] | None = None) -> list[Watch]:
    """Return the watches of `projects`, by default of every project, for the notifier."""
    ids = [None] if projects is None else projects
    rows = [row for id in ids for row in storage.read_watch_rows(reader.connection, id)]
    return sorted(_decode_watches(reader, rows), key=lambda watch: watch.project)


def get_watch(reader: Reader, id_or_name: str) -> Watch:
    """Return the watch with this id, name or query, in that order of precedence."""
    name = to_single_line(id_or_name)
    key = name.casefold()
    if rows := storage.read_watch_rows(reader.connection, reader.project, id=key):
        watches = (
            _list_watches_without_query(reader) if rows[0].topic else _decode_watches(reader, rows)
        )
    else:
        watches = list_watches(reader)
    matches = (
        [watch for watch in watches if key in watch.ids]
        or [watch for watch in watches if name == watch.name]
        or [watch for watch in watches if key == watch.name.casefold()]
        or [watch for watch in watches if watch.query and key == watch.query.casefold()]
    )
    if not matches:
        raise WatchNotFoundError(name)
    if len(matches) > 1:
        ids = ", ".join(watch.id for watch in matches)
        raise InvalidInput(f"watch name {name} is ambiguous: use one of the ids {ids}")
    return matches[0]


def list_topic_watches(reader: Reader, topic: str) -> list[Watch]:
    """Return the watches on `topic`, an id or a name."""
    topic_id = get_topic(reader, topic).id
    return [watch for watch in _list_watches_without_query(reader) if watch.topic == topic_id]


def is_topic_watched(reader: Reader, topic_id: str) -> bool:
    """Return whether any project watches the topic `topic_id`."""
    rows = storage.read_watch_rows(reader.connection, None, query=None)
    return any(watch.topic == topic_id for watch in _decode_watches(reader, rows))


def add_watch(
    database: Database,
    query: str | None = None,
    topic: str | None = None,
    *,
    name: str | None = None,
    strictness: float | None = None,
    emerging: bool = False,
    destination: str | None = None,
    role: str | None = None,
    aliases: Sequence[str] | None = None,
) -> Watch:
    """Create and return a watch on `query` or `topic`. With `emerging`, both are optional.

    Return an existing watch unchanged, or raise `WatchExistsError` if an option differs from it.
    """
    query = to_single_line(query or "") or None
    if (query and topic) or not (query or topic or emerging):
        raise InvalidInput("a watch requires either a query or a topic")
    with begin_change(database, "edit") as change:
        connection, reader, project = change.connection, change.reader, change.project
        if query:
            validate_query(reader, query)
        topic = get_topic(reader, topic).id if topic else None
        options = _validate_options(reader, name or None, strictness, destination or None)
        options |= _validate_profile(role or None, aliases or None)
        for watch in _find_equivalent_watches(reader, query):
            if (watch.topic, watch.emerging) == (topic, emerging):
                if conflicts := [k for k, value in options.items() if getattr(watch, k) != value]:
                    raise WatchExistsError(watch, conflicts)
                return watch
        if storage.count_watches(connection, project) >= MAX_WATCHES:
            raise InvalidInput(f"at most {MAX_WATCHES} watches are allowed: remove one first")
        scope = () if project == DEFAULT_PROJECT else ("project", project)
        id = compute_digest(query and query.casefold(), topic, *["emerging"] * emerging, *scope)[
            :12
        ]
        while storage.read_watch_rows(connection, None, id=id):  # The queries differ only in case.
            id = compute_digest(id)[:12]
        latest = read_latest_position(connection)
        watch = Watch(id=id, name="", query=query, topic=topic, emerging=emerging, project=project)
        storage.insert_watch(connection, watch, latest.event if emerging else latest.article)
        watch = _store_options(reader, watch, options | {"key": _compute_query_key(query)})
        change.record(f"added the watch {watch.name}")
        return watch


def update_watch(
    database: Database,
    id_or_name: str,
    *,
    name: str | None = None,
    strictness: float | None = None,
    destination: str | None = None,
    query: str | None = None,
    role: str | None = None,
    aliases: Sequence[str] | None = None,
) -> Watch:
    """Set the options that are not None. An empty one, except `query`, restores the default.

    A new `query` keeps the watch's id, its verdicts and its history of alerts.
    """
    with begin_change(database, "edit") as change:
        connection, reader = change.connection, change.reader
        watch = get_watch(reader, id_or_name)
        # The current destination may have expired, so it is not validated again.
        if (destination or "").strip().lower() == (watch.destination or ""):
            destination = None
        options = _validate_options(reader, name, strictness, destination)
        options |= _validate_profile(role, aliases)
        if query is not None and (query := to_single_line(query)) != (watch.query or ""):
            options["query"] = _validate_new_query(reader, watch, query)
        if destination is not None:
            options["delivery_error"] = None
            cancel_alerts(
                connection, watch.ids, keep_matches=options["destination"] != NO_DESTINATION
            )
        updated = _store_options(reader, watch, options)
        if fields := [key for key in options if getattr(updated, key) != getattr(watch, key)]:
            fields = [field for field in fields if field != "delivery_error"]
            change.record(f"changed the {' and '.join(fields)} of the watch {watch.name}")
        return updated


def remove_watch(database: Database, id_or_name: str) -> Watch:
    """Delete a watch with its undelivered matches, and return it."""
    with begin_change(database, "edit") as change:
        connection, watch = change.connection, get_watch(change.reader, id_or_name)
        for briefing in read_briefing_rows(connection, change.project):
            if any(f'"{id}"' in briefing.subjects for id in watch.ids):
                raise WatchInUseError(watch, briefing.name)
        cancel_alerts(connection, watch.ids, keep_matches=False)
        storage.delete_watches(connection, watch.ids)
        change.record(f"removed the watch {watch.name}")
    return watch


def list_watch_queries(reader: Reader) -> list[str]:
    """Return a `watch:` query for each valid article watch, by its name if that identifies it."""
    watches = list_article_watches(reader)
    counts = Counter(watch.name for watch in watches)
    return [
        format_field_query(
            "watch",
            watch.name
            if counts[watch.name] == 1 and (watch.is_named or watch.name == watch.query)
            else watch.id,
        )
        for watch in watches
    ]


def get_query_title(query: str) -> str:
    """Return the phrase of a lone `about:` query, and any other `query` unchanged."""
    root = parse_query(query).root
    return root.text if isinstance(root, About) else query


def validate_name(name: str) -> str:
    """Return the stored form of a watch or briefing `name`."""
    if len(name := to_single_line(name)) > MAX_NAME_LENGTH:
        raise InvalidInput(f"name must have at most {MAX_NAME_LENGTH} characters, not {len(name)}")
    return name


def _validate_options(
    reader: Reader, name: str | None, strictness: float | None, destination: str | None
) -> dict[str, object]:
    """Return the column values of the options that are not None."""
    options: dict[str, object] = {}
    if name is not None:
        options["name"] = validate_name(name) or None
    if strictness is not None:
        if not MIN_STRICTNESS <= strictness <= MAX_STRICTNESS:
            raise InvalidInput(
                f"strictness must be from {MIN_STRICTNESS} to {MAX_STRICTNESS:g}, not {strictness}"
            )
        options["strictness"] = strictness
    if destination is not None:
        options["destination"] = resolve_destination(reader, destination)
    return options


def _validate_profile(role: str | None, aliases: Sequence[str] | None) -> dict[str, object]:
    """Return the stored form of the options that are not None."""
    options: dict[str, object] = {}
    if role is not None:
        if role not in (*get_args(Role), "none", ""):
            raise InvalidInput(f"role must be client, rival or none, not {role[:100]!r}")
        options["role"] = role if role in get_args(Role) else None
    if aliases is not None:
        names = list(dict.fromkeys(filter(None, map(validate_name, aliases))))
        if len(names) > MAX_ALIASES:
            raise InvalidInput(f"at most {MAX_ALIASES} aliases are allowed, not {len(names)}")
        if invalid := [name for name in names if not split_words(name)]:
            raise InvalidInput(f"alias {invalid[0]!r} has no letter or digit to search for")
        options["aliases"] = names
    return options


def _validate_new_query(reader: Reader, watch: Watch, query: str) -> str:
    if not watch.query:
        raise InvalidInput(f"watch {watch.name} has no query to change: add a new watch")
    validate_query(reader, query)
    for other in _find_equivalent_watches(reader, query):
        if other.id != watch.id and other.emerging == watch.emerging:
            raise Conflict(f"watch {other.name} ({other.id}) already has the query {query}")
    return query


def _store_options(reader: Reader, watch: Watch, options: dict[str, object]) -> Watch:
    """Store `options`, and return the updated `watch`. Raise if its new query forms a cycle."""
    if "aliases" in options:
        if options["aliases"] and not watch.query:
            raise InvalidInput("aliases require a watch with a query")
        options = options | {"aliases": msgspec.json.encode(options["aliases"]).decode()}
    storage.update_watches(reader.connection, watch.ids, **options)
    reader = Reader(reader.connection)  # The former reader has cached the former definition.
    if "query" in options:
        validate_query(reader, f"watch:{watch.id}")
    return get_watch(reader, watch.id)


def _normalise_query(query: str) -> str:
    """Return a key that is equal for queries that differ only in insignificant case."""
    parsed = parse_query(query)
    text = " ".join([str(parsed.root), *sorted(parsed.excluded)])
    leaves = (leaf for leaf, _ in iter_leaves(parsed.root))
    if any(isinstance(leaf, Words) and leaf.match == "exact" for leaf in leaves):
        return text
    return "".join(
        word if word.isupper() and len(word) <= MAX_ACRONYM_LENGTH else word.casefold()
        for word in re.split(r"(\W+)", text)
    )


def _compute_query_key(query: str | None) -> str:
    try:
        return compute_digest(query and _normalise_query(query))
    except BadRecord:
        return compute_digest(query)


def _list_watches_without_query(reader: Reader) -> list[Watch]:
    rows = storage.read_watch_rows(reader.connection, reader.project, query=None)
    return _decode_watches(reader, rows)


def _find_equivalent_watches(reader: Reader, query: str | None) -> list[Watch]:
    """Return the watches whose query equals `query` after normalisation. Store missing keys."""
    connection, project = reader.connection, reader.project
    for row in storage.read_watch_rows(connection, project, key=None):
        storage.update_watches(connection, [row.id], key=_compute_query_key(row.query))
    rows = storage.read_watch_rows(connection, project, key=_compute_query_key(query))
    return _decode_watches(reader, rows)


def _decode_watches(reader: Reader, rows: Sequence[AnyRow]) -> list[Watch]:
    """Return the watches in `rows`, sorted by name.

    Watches on merged topics are returned as one if they share a project and a destination. Their
    rows remain, so that undoing the merge separates them again.
    """
    topics = resolve_topic_ids(reader, [row.topic for row in rows if row.topic])
    redirected = {id for id, topic in topics.items() if topic.id != id}
    watches: dict[object, Watch] = {}
    # The watch on the surviving topic sorts first, and represents the others.
    for row in sorted(rows, key=lambda row: row.topic in redirected):
        watch = _decode_watch(reader.for_project(row.project), row, topics.get(row.topic))
        key = watch.project, watch.topic or watch.id, watch.emerging, watch.destination
        if (representative := watches.setdefault(key, watch)) is not watch:
            representative.merged.append(watch.id)
    return sorted(watches.values(), key=lambda watch: (watch.name.casefold(), watch.emerging))


def _decode_watch(reader: Reader, row: AnyRow, topic: TopicRecord | None) -> Watch:
    subject, problem = row.query or (topic.name if topic else row.topic), None
    aliases = decode_aliases(row.aliases)
    read_as = f"Articles in the topic “{subject}”." if subject else "All articles."
    if row.query:
        try:
            read_as = ""
            subject = get_query_title(row.query)
            read_as = reader.parse_query(row.query).description
            if aliases:
                read_as += f" Also known as {', '.join(aliases)}."
            validate_query(reader, row.query)
        except BadRecord as error:
            problem = str(error)
    elif row.topic and not topic:
        problem = f"its topic {row.topic} no longer exists"
    elif topic and topic.retired:
        problem = f"its topic {topic.name} has been retired"
    name, delivered_at = subject or ALL_EMERGING.name, row.delivered_at or row.alerted_at
    return Watch(
        id=row.id,
        name=row.name or (f"Emerging: {name}" if subject and row.emerging else name),
        is_named=bool(row.name),
        query=row.query,
        topic=topic.id if topic else row.topic,
        strictness=row.strictness,
        emerging=row.emerging,
        destination=row.destination,
        muted=bool(topic and topic.muted),
        read_as=read_as,
        problem=problem or row.problem,
        is_invalid=problem is not None,
        delivered_at=delivered_at and timestamp_to_datetime(delivered_at),
        delivery_error=row.delivery_error,
        project=row.project,
        role=row.role,
        aliases=aliases,
        has_rejections=row.has_rejections,
    )

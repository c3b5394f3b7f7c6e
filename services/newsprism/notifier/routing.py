"""Routing of watches, briefings and queued messages to the destinations of one process."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from msgspec import structs

from newsprism.core.events import timestamp_to_datetime
from newsprism.notifier.destinations import Destination
from newsprism.notifier.timing import is_within
from newsprism.settings.alerts import WEBHOOK_DESTINATION
from newsprism.storage.alerts import outbox
from newsprism.storage.alerts.briefings import insert_issue
from newsprism.storage.alerts.crises import read_crisis_alerts
from newsprism.storage.alerts.watches import ALL_EMERGING, Watch
from newsprism.storage.projects import Project, read_projects
from newsprism.storage.queries.reader import Reader
from newsprism.usecases.briefing_issues import get_next_period
from newsprism.usecases.briefings import Briefing, list_all_briefings
from newsprism.usecases.watches import list_all_watches


def route_message(owner: Watch | Briefing, project: Project, first_configured: str) -> str | None:
    """Return `project.route` for `owner`. Nobody has selected the webhook for `ALL_EMERGING`."""
    if owner.id == ALL_EMERGING.id and not project.allows(WEBHOOK_DESTINATION):
        return None
    return project.route(owner.destination, first_configured)


class Router:
    """Route within one snapshot. A message goes only to a destination of its project."""

    def __init__(
        self, reader: Reader, destinations: Mapping[str, Destination], only: str | None = None
    ) -> None:
        """With `only`, load just the watches of the projects that can send to that destination."""
        self._only = only
        self._reader, self._connection = reader, reader.connection
        self._destinations = destinations

    @cached_property
    def watches(self) -> dict[str, Watch]:
        """The watches by id, including the ids of watches merged into them."""
        projects = None
        if self._only:
            projects = [
                id
                for id, project in self._projects.items()
                if project.destinations is None or self._only in project.destinations
            ]
        watches = [*list_all_watches(self._reader, projects), ALL_EMERGING]
        return {id: watch for watch in watches for id in watch.ids}

    @cached_property
    def briefings(self) -> dict[str, Briefing]:
        return {briefing.id: briefing for briefing in list_all_briefings(self._reader)}

    @cached_property
    def _projects(self) -> dict[str, Project]:
        return read_projects(self._connection)

    @cached_property
    def _crisis_destinations(self) -> dict[str, str | None]:
        return {id: row.destination for id, row in read_crisis_alerts(self._connection).items()}

    def route_crisis(self, watch_id: str) -> Watch:
        """Return the watch with the destination of its crisis alert."""
        watch, destination = self.watches[watch_id], self._crisis_destinations.get(watch_id)
        return structs.replace(watch, destination=destination or watch.destination)

    def get_destination(self, owner: Watch | Briefing) -> str | None:
        """Return the destination of `owner`, or None if its project has not named it."""
        return route_message(
            owner, self._projects[owner.project], next(iter(self._destinations), "")
        )

    def get_owner(self, message: outbox.QueuedMessage) -> Watch | Briefing:
        if message.crisis and message.watch:
            return self.route_crisis(message.watch)
        return (
            self.watches[message.watch] if message.watch else self.briefings[message.briefing or ""]
        )

    def list_queue(self, destination: str) -> list[outbox.QueuedMessage]:
        """Return the messages for `destination`, in sending order."""
        return [
            message
            for message in outbox.list_messages(self._connection)
            if (not message.watch or message.watch in self.watches)
            and self.get_destination(self.get_owner(message)) == destination
        ]

    def list_due(self, cooldown: float, now: float) -> list[Watch | Briefing]:
        """Return the watches and briefings that have a message due at these destinations.

        Queries precede topics, so that a shared article is sent under the narrower watch.
        """
        pending = outbox.read_pending_watches(self._connection)
        ids = {id for id, alerted_at in pending.items() if not is_within(cooldown, alerted_at, now)}
        watches = {w.id: w for id, w in self.watches.items() if id in ids} if ids else {}
        due: list[Watch | Briefing] = [*sorted(watches.values(), key=lambda watch: not watch.query)]
        if scheduled := [
            b for b in self.briefings.values() if b.next_at <= timestamp_to_datetime(now)
        ]:
            messages = outbox.list_messages(self._connection)
            unsent = {message.briefing for message in messages if message.delivered_at is None}
            due += [briefing for briefing in scheduled if briefing.id not in unsent]
        return [owner for owner in due if self.get_destination(owner) in self._destinations]

    def queue_due(self, cooldown: float, now: float) -> None:
        """Queue the messages that are due. The reader must be in a write transaction."""
        peer_ids = defaultdict(set)  # Watch ids by project, destination and item type.
        for id, watch in self.watches.items():
            peer_ids[watch.project, self.get_destination(watch), watch.emerging].add(id)
        for owner in self.list_due(cooldown, now):
            if isinstance(owner, Briefing):
                insert_issue(self._connection, owner.id, get_next_period(self._reader, owner, now))
            elif name := self.get_destination(owner):
                peers = peer_ids[owner.project, name, owner.emerging]
                size = self._destinations[name].batch_size
                outbox.queue_alerts(self._connection, owner, peers, size)

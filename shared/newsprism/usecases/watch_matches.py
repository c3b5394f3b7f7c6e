"""The watches that stored articles match."""

import logging
from collections.abc import Sequence

from newsprism.errors import NewsprismError
from newsprism.storage.alerts.watches import Watch
from newsprism.storage.queries.arrivals import match_articles
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.views import ArticleView
from newsprism.text.query.syntax import About, iter_leaves
from newsprism.usecases.watches import list_watches

log = logging.getLogger(__name__)


class WatchMatcher:
    """The article watches of a reader's project, read once for any number of pages."""

    def __init__(self, reader: Reader) -> None:
        self._project = reader.project
        self._watches = [
            watch
            for watch in list_watches(reader)
            if not (watch.emerging or watch.is_invalid) and _can_evaluate(reader, watch)
        ]

    def annotate_views(
        self, reader: Reader, views: Sequence[ArticleView]
    ) -> dict[int, list[Watch]]:
        """Set the `watches` of each of `views`, and return the matching watches by number."""
        matches: dict[int, list[Watch]] = {view.number: [] for view in views}
        if not self._watches:
            return matches
        filters = [watch.build_filter(copies=True) for watch in self._watches]
        matched = match_articles(reader.for_project(self._project), filters, list(matches))
        for watch, numbers in zip(self._watches, matched, strict=True):
            for number in numbers:
                matches[number].append(watch)
        for view in views:
            view.watches = list(dict.fromkeys(watch.name for watch in matches[view.number]))
        return matches


def _can_evaluate(reader: Reader, watch: Watch) -> bool:
    """Return False if `watch` needs an encoder that cannot be loaded, so that reading goes on."""
    try:
        for leaf, _ in iter_leaves(reader.parse_query(watch.query).root) if watch.query else ():
            if isinstance(leaf, About) and reader.last_number:
                reader.get_phrase_vector(leaf)
    except NewsprismError as error:
        log.warning("a watch is omitted from rows", extra={"watch": watch.id, "reason": str(error)})
        return False
    return True

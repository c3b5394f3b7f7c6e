"""Retrying the translations that failed for stored articles."""

import logging
import threading
import time
from collections.abc import Callable

from newsprism.core.backoff import compute_backoff
from newsprism.errors import Unavailable
from newsprism.storage.database import Database
from newsprism.storage.translations import list_failed_translations, update_translations
from newsprism.translator.breaker import INITIAL_DELAY, MAX_DELAY
from newsprism.translator.headlines import GROUP_SIZE, HeadlineTranslator

log = logging.getLogger(__name__)

TIME_BUDGET = 2.0  # seconds per call after which no further group is started


class TranslationRetrier:
    """A thread-safe worker that makes passes over the failed articles, the newest first.

    A pass moves on after a failure, so one untranslatable headline does not block older ones.
    """

    def __init__(
        self,
        database: Database,
        get_translator: Callable[[], HeadlineTranslator],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._database, self._get_translator, self._clock = database, get_translator, clock
        self._next_pass_at, self._failed_pass_count = clock(), 0
        self._cursor: int | None = None  # the number of the last article tried in this pass
        self._has_failure = False  # in this pass
        self._lock = threading.Lock()

    def run(self) -> None:
        """Retry for about `TIME_BUDGET` seconds, unless the next pass is not due."""
        deadline = self._clock() + TIME_BUDGET
        with self._lock:
            try:
                while self._next_pass_at <= self._clock() < deadline:
                    if not self._retry_group():
                        return
            except Unavailable as error:
                log.warning("cannot retry translations", extra={"reason": str(error)})

    def _retry_group(self) -> bool:
        """Retry the next group of articles, and return whether to continue."""
        with self._database.read() as connection:
            failed = list_failed_translations(connection, self._cursor, GROUP_SIZE)
        if not failed:
            self._failed_pass_count = self._failed_pass_count + 1 if self._has_failure else 0
            delay = compute_backoff(self._failed_pass_count, INITIAL_DELAY, MAX_DELAY)
            self._next_pass_at = self._clock() + delay
            self._cursor, self._has_failure = None, False
            return False
        if (translator := self._get_translator()).is_suspended:
            return False
        articles = list(failed.values())
        results = zip(articles, translator.translate(articles), strict=True)
        resolved = [(article, result) for article, result in results if result.status != "failed"]
        if resolved:
            with self._database.write() as connection:
                update_translations(connection, resolved)
        self._cursor = min(failed)
        self._has_failure |= len(resolved) < len(failed)
        return True

"""The `pending_pages` table: the feed entries whose pages are still to be read."""

from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec
from sqlalchemy import Connection, func, select, update

from newsprism.core.events import Article, compute_digest
from newsprism.intake.page_jobs import PageJob, PageOutcome, PendingPage
from newsprism.storage.schema.feeds import feeds, pending_pages
from newsprism.storage.statements import delete_in, select_in, upsert_rows


def add_pages(connection: Connection, pages: Iterable[PendingPage]) -> None:
    """Store `pages`. An edited entry replaces its earlier version."""
    rows = [
        {
            "id": page.job.id,
            "feed": page.job.feed_id,
            "url_digest": compute_digest(page.job.url),
            "job": msgspec.json.encode(page.job).decode(),
            "article": msgspec.json.encode(page.article).decode(),
        }
        for page in {page.job.id: page for page in pages}.values()
    ]
    upsert_rows(connection, pending_pages, rows)


def list_jobs(connection: Connection, feed_ids: Iterable[str]) -> list[PageJob]:
    rows = select_in(connection, select(pending_pages.c.job), pending_pages.c.feed, feed_ids)
    return [msgspec.json.decode(row.job, type=PageJob) for row in rows]


def get_entries(connection: Connection, job_ids: Iterable[str]) -> dict[str, Article]:
    query = select(*pending_pages.c["id", "article"])
    rows = select_in(connection, query, pending_pages.c.id, job_ids)
    return {row.id: msgspec.json.decode(row.article, type=Article) for row in rows}


def count_by_feed(connection: Connection) -> Counter[str]:
    query = select(pending_pages.c.feed, func.count()).group_by(pending_pages.c.feed)
    return Counter({row.feed: row[1] for row in connection.execute(query)})


def delete_for_feed(connection: Connection, feed_id: str) -> None:
    delete_in(connection, pending_pages, "feed", [feed_id])


def save_outcomes(connection: Connection, outcomes: Sequence[PageOutcome]) -> None:
    """Reschedule or delete each job, and count each final outcome for its feed."""
    finished_ids = [outcome.job.id for outcome in outcomes if not outcome.will_retry]
    delete_in(connection, pending_pages, "id", finished_ids)
    for outcome in outcomes:
        job, feed_update = outcome.job, update(feeds).where(feeds.c.id == outcome.job.feed_id)
        if outcome.error:
            feed_update = feed_update.values(last_page_error=outcome.error)
        if outcome.will_retry:
            job_update = update(pending_pages).where(pending_pages.c.id == job.id)
            connection.execute(job_update.values(job=msgspec.json.encode(job).decode()))
        else:
            counter = feeds.c.pages_failed if outcome.error else feeds.c.pages_read
            feed_update = feed_update.values({counter: func.coalesce(counter, 0) + 1})
        connection.execute(feed_update)

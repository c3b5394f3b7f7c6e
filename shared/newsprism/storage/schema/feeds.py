"""The tables of feeds, with the position and the health of each, and of their pending pages."""

from sqlalchemy import Boolean, Column, Double, Integer, Table, Text

from newsprism.storage.schema.base import Int64, metadata, primary_key, required_column

feeds = Table(
    "feeds",
    metadata,
    primary_key("id", Text),  # the digest of the URL
    Column("url", Text),  # Format 1 kept positions without URLs, so such a feed is not listed.
    Column("title", Text),
    Column("country", Text),
    Column("added_by", Text),  # "operator" or "console"
    Column("added_at", Double),
    Column("last_success_at", Double),
    Column("last_error_at", Double),
    Column("last_article_at", Double),
    Column("next_poll_at", Double),
    Column("last_error", Text),
    required_column("failures", Integer, default=0),  # failed polls since the last success
    required_column("articles", Int64, default=0),
    # article counts by day for the last week, in JSON
    required_column("daily", Text, default="{}"),
    required_column("position", Text, default="{}"),  # a `Position` in JSON
    Column("full_text", Boolean),  # Null means that the process's `--full-text` decides.
    Column("pages_read", Integer),
    Column("pages_failed", Integer),
    Column("last_page_error", Text),
)

pending_pages = Table(
    "pending_pages",
    metadata,
    primary_key("id", Text),
    required_column("feed", Text),  # the feed's id
    required_column("url_digest", Text),  # Deleting an article finds its pending page by this.
    required_column("job", Text),  # a `PageJob` in JSON
    required_column("article", Text),  # the feed's entry, as an `Article` in JSON
)

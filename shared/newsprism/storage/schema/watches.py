"""The tables of watches, scheduled briefings and their delivery.

They hold no destination's URL, and no text of any article: a message is rendered from numbers
when it is sent.
"""

from sqlalchemy import Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text

from newsprism.storage.schema.base import (
    Int64,
    metadata,
    primary_key,
    project_column,
    required_column,
)

watches = Table(
    "watches",
    metadata,
    primary_key("id", Text),
    Column("name", Text),  # If null, the query or the topic's name is displayed.
    Column("query", Text),
    Column("topic", Text),  # the id at creation; readers follow redirects
    required_column("strictness", Double),
    required_column("emerging", Boolean),  # alerts on emerging stories instead of articles
    Column("destination", Text),  # null for the default destination
    required_column("position", Int64),  # the last sequence number before the watch
    required_column("matches", Int64),  # matches queued for delivery
    Column("alerted_at", Double),  # the start of the cool-down
    Column("problem", Text),  # the last matching error
    Column("delivered_at", Double),  # the last delivery of one of its matches
    Column("delivery_error", Text),  # the error of its last message
    project_column(),
    Column("key", Text),  # a digest of the normalised query; null until it is computed
    Column("role", Text),  # "client" or "rival"
    Column("aliases", Text),  # a JSON array, or null if empty
    Index("watches_by_key", "project", "key"),
)

# The queue of undelivered matches.
watch_matches = Table(
    "watch_matches",
    metadata,
    primary_key("watch", Text),
    primary_key("item", Int64),  # an article's number, or a story event's sequence number
    Column("message", Int64),  # null until the watch's cool-down has ended
    Index("watch_matches_by_item", "item"),
    Index("watch_matches_by_message", "message", "watch"),
    sqlite_with_rowid=False,
)

# Each row is an article that a watch has reported, or the first article of a reported story.
watch_history = Table(
    "watch_history",
    metadata,
    primary_key("number", Int64),
    primary_key("watch", Text),
    Column("claims", LargeBinary),  # the reported version's `Claims`; null for a story
    Column("story", Text),  # the id of the reported story; null for an article
)

briefings = Table(
    "briefings",
    metadata,
    primary_key("id", Text),
    required_column("name", Text),
    required_column("subjects", Text),  # This column and the next are JSON objects.
    required_column("schedule", Text),
    required_column("stories", Integer),  # the maximum per subject
    Column("destination", Text),
    required_column("scheduled_at", Double),  # The next issue is the first one due after this.
    Column("period", Text),  # the article range of the latest issue, in JSON
    Column("delivered_at", Double),
    Column("delivery_error", Text),
    project_column(),
    Column("draft", Text),  # the `IssueEdits` of the next issue, in JSON
    Column("issue", Text),  # the latest `Issue`, in JSON
    Column("sent_stories", Text),  # the ids of delivered stories, the latest first, in JSON
    Column("report", Text),  # "week" or "month" if its issues are client reports
)

# The outbox of alerts and briefings. A row is deleted once its message is delivered.
messages = Table(
    "messages",
    metadata,
    primary_key("number", Int64),
    required_column("id", Text),  # the idempotency key, constant across attempts
    Column("watch", Text),  # A message belongs to either a watch or a briefing.
    Column("briefing", Text),
    required_column("failures", Integer),
    required_column("parts_sent", Integer),
    Column("claimed_at", Double),  # when a process claimed it for sending
    Column("progress", Text),  # `RecipientProgress` by recipient id, in JSON
    Column("delivered_at", Double),  # the first partial delivery
    Column("deferred_at", Double),  # the start of the message's own backoff
    Column("crisis", Int64),  # set, with `watch`, in a crisis alert
)

destinations = Table(
    "destinations",
    metadata,
    primary_key("name", Text),
    required_column("service", Text),
    required_column("is_default", Boolean),
    required_column("checked_at", Double),  # the last heartbeat of a process that defines it
    required_column("delivered", Int64),
    Column("delivered_at", Double),
    required_column("failures", Integer),  # failed attempts since the last success
    Column("failed_at", Double),
    Column("error", Text),
    required_column("retry_seconds", Double),  # the retry delay after `failed_at`
)

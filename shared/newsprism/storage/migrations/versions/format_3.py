"""The schema changes from format 2 to format 3.

Each change is one function that `upgrade` calls. It spells out its tables and columns, and does not
import `schema`, which describes only the latest format.
"""

import logging
import re
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

from newsprism.clustering.records import Source
from newsprism.core.events.text_extent import classify_text_extent
from newsprism.storage import fulltext
from newsprism.storage.copies import get_publisher_aliases
from newsprism.text.query.errors import QuerySyntaxError
from newsprism.text.query.parser import parse_query

revision = "3"
down_revision = "2"

log = logging.getLogger(__name__)


def upgrade() -> None:
    """Apply the changes in order, inside the caller's transaction."""
    _add_alert_tracking()
    _add_projects()
    _add_accounts()
    _add_reviews()
    _add_reports()
    op.add_column("articles", sa.Column("duplicate_of_key", sa.Text))
    _index_failed_translations()
    _add_uploads()
    remove_postgresql_size_limits()
    _add_full_text()
    _add_entities()
    _add_story_curation()
    _add_briefing_drafts()
    _add_outlets()
    _add_crises()
    migrate_data(op.get_bind())
    fulltext.rebuild(op.get_bind())


def migrate_data(connection: sa.Connection) -> None:
    """Convert rows of format 2 that are in the tables of format 3, also after a restore."""
    connection.exec_driver_sql(
        "UPDATE briefings SET delivered_at = scheduled_at WHERE period IS NOT NULL "
        "AND id NOT IN (SELECT briefing FROM messages WHERE briefing IS NOT NULL)"
    )
    _delete_undone_topics(connection)
    _unify_publishers(connection)
    _classify_text_extents(connection)
    _report_reinterpreted_watches(connection)


def _add_alert_tracking() -> None:
    """Add the history of watches, delivery per recipient, and the origin of articles."""
    op.create_table(
        "watch_history",
        sa.Column(
            "number",
            sa.BigInteger().with_variant(sa.Integer, "sqlite"),
            primary_key=True,
            autoincrement=False,
        ),
        sa.Column("watch", sa.Text, primary_key=True),
        sa.Column("claims", sa.LargeBinary),
        sa.Column("story", sa.Text),
    )
    for table in ("watches", "briefings"):
        op.add_column(table, sa.Column("delivered_at", sa.Double))
        op.add_column(table, sa.Column("delivery_error", sa.Text))
    op.add_column("messages", sa.Column("progress", sa.Text))
    op.add_column("messages", sa.Column("delivered_at", sa.Double))
    op.add_column("messages", sa.Column("deferred_at", sa.Double))
    op.add_column("article_texts", sa.Column("from_feed", sa.Boolean))


def _add_full_text() -> None:
    """Add the extent of each text, the feeds' switch and counts, and the queue of pages."""
    op.add_column("articles", sa.Column("text_extent", sa.Text))
    op.add_column("article_texts", sa.Column("teaser", sa.Text))
    op.add_column("feeds", sa.Column("full_text", sa.Boolean))
    op.add_column("feeds", sa.Column("pages_read", sa.Integer))
    op.add_column("feeds", sa.Column("pages_failed", sa.Integer))
    op.add_column("feeds", sa.Column("last_page_error", sa.Text))
    op.create_table(
        "pending_pages",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("feed", sa.Text, nullable=False),
        sa.Column("url_digest", sa.Text, nullable=False),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("article", sa.Text, nullable=False),
    )


def _classify_text_extents(connection: sa.Connection) -> None:
    """Set `text_extent` for every stored article, 1,000 rows at a time."""
    query = sa.text(
        "SELECT number, title, body FROM article_texts WHERE number > :last "
        "ORDER BY number LIMIT 1000"
    )
    update = sa.text("UPDATE articles SET text_extent = :extent WHERE number = :number")
    last_number = -1
    while rows := connection.execute(query, {"last": last_number}).all():
        extents = [
            {"number": number, "extent": classify_text_extent(title, body)}
            for number, title, body in rows
        ]
        connection.execute(update, extents)
        last_number = rows[-1].number


def _add_entities() -> None:
    """Add entities, their spellings, and their mentions in articles."""
    int64 = sa.BigInteger().with_variant(sa.Integer, "sqlite")

    def create_table(
        name: str, keys: dict[str, Any], required: dict[str, Any], **optional: Any
    ) -> None:
        op.create_table(
            name,
            *(sa.Column(*item, primary_key=True, autoincrement=False) for item in keys.items()),
            *(sa.Column(*item, nullable=False) for item in required.items()),
            *(sa.Column(*item) for item in optional.items()),
            sqlite_with_rowid=False,
        )

    def create_partial_index(name: str, table: str, column: str, condition: str) -> None:
        where = sa.text(condition)
        op.create_index(name, table, [column], sqlite_where=where, postgresql_where=where)

    text, integer, boolean = sa.Text, sa.Integer, sa.Boolean
    create_table(
        "entities",
        {"id": text},
        {"name": text, "type": text, "founded": int64, "curated": boolean, "renamed": boolean},
        merged_into=text,
    )
    counts = dict.fromkeys(["text_votes", "article_count", "person_count"], integer)
    create_table(
        "spellings",
        {"id": text},
        {"entity": text, "text": text, **counts, "languages": text, "displayed": boolean},
    )
    create_table("spelling_words", {"word": text, "spelling": text}, {})
    create_table(
        "mentions",
        {"number": int64, "position": sa.SmallInteger},
        {"text": text, "spelling": text},
        referent=text,
        start=integer,
        tone=text,
        score=sa.Double,
        override=text,
    )
    keys = {"number": int64, "entity": text}
    create_table("article_entities", keys, {"time": int64}, tone=text, score=sa.Double)
    create_partial_index("entities_by_target", "entities", "merged_into", "merged_into IS NOT NULL")
    create_partial_index("renamed_entities", "entities", "id", "renamed")
    create_partial_index("mentions_by_referent", "mentions", "referent", "referent IS NOT NULL")
    op.create_index("spellings_by_entity", "spellings", ["entity"])
    op.create_index("spelling_words_by_spelling", "spelling_words", ["spelling"])
    op.create_index("mentions_by_spelling", "mentions", ["spelling"])
    columns = ["entity", "time", "number", "tone"]
    op.create_index("article_entities_by_entity", "article_entities", columns)


def _add_accounts() -> None:
    """Add users, API keys and failed sign-ins, and the user of each session and decision."""
    op.create_table(
        "users",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("can_curate", sa.Boolean, nullable=False),
        sa.Column("password_hash", sa.Text),
        sa.Column("identity", sa.Text),
        sa.Column("feed_secret", sa.Text, nullable=False),
    )
    op.create_table(
        "memberships",
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("project", sa.Text, primary_key=True, server_default="default"),
    )
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("project", sa.Text, nullable=False, server_default="default"),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("read_only", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("revoked_at", sa.Double),
    )
    op.create_table(
        "sign_in_attempts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("attempted_at", sa.Double, nullable=False),
    )
    op.add_column("sessions", sa.Column("user_id", sa.Text))
    op.add_column("decisions", sa.Column("author", sa.Text))


def _add_projects() -> None:
    """Add projects and the history of changes. Watches and briefings join the default project."""
    op.create_table(
        "projects",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("destinations", sa.Text, nullable=False),
    )
    int64 = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "changes",
        sa.Column("number", int64, primary_key=True, autoincrement=False),
        sa.Column("project", sa.Text),
        sa.Column("author", sa.Text),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("description", sa.Text, nullable=False),
    )
    op.create_index("changes_by_project", "changes", ["project", "number"])
    for table in ("watches", "briefings"):
        op.add_column(
            table, sa.Column("project", sa.Text, nullable=False, server_default="default")
        )
    op.add_column("watches", sa.Column("key", sa.Text))
    op.create_index("watches_by_key", "watches", ["project", "key"])


def _add_reviews() -> None:
    """Add the role, aliases and verdicts of watches, and tags, notes and reviewed marks."""
    int64 = sa.BigInteger().with_variant(sa.Integer, "sqlite")

    def create_key(name: str, type: Any = sa.Text, **options: Any) -> sa.Column[Any]:
        return sa.Column(name, type, primary_key=True, autoincrement=False, **options)

    def create_authorship() -> list[sa.Column[Any]]:
        return [sa.Column("author", sa.Text), sa.Column("time", sa.Double, nullable=False)]

    for name in ("role", "aliases"):
        op.add_column("watches", sa.Column(name, sa.Text))
    op.create_table(
        "watch_verdicts",
        create_key("watch"),
        create_key("number", int64),
        sa.Column("is_relevant", sa.Boolean, nullable=False),
        *create_authorship(),
    )
    op.create_table(
        "article_tags",
        create_key("project", server_default="default"),
        create_key("tag"),
        create_key("number", int64),
    )
    op.create_table(
        "article_reviews",
        create_key("project", server_default="default"),
        create_key("number", int64),
        *create_authorship(),
    )
    op.create_table(
        "article_notes",
        create_key("id"),
        sa.Column("project", sa.Text, nullable=False, server_default="default"),
        sa.Column("number", int64, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        *create_authorship(),
    )
    for table in ("article_tags", "article_notes"):
        op.create_index(f"{table}_by_number", table, ["number"])


def _add_story_curation() -> None:
    """Add the flags that protect a person's decisions on a story."""
    for name in ("curated", "renamed"):
        column = sa.Column(name, sa.Boolean, nullable=False, server_default=sa.text("false"))
        op.add_column("stories", column)


def _add_crises() -> None:
    """Add the crisis alerts of watches, their episodes, and their messages."""
    int64 = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "crisis_alerts",
        sa.Column("watch", sa.Text, primary_key=True),
        sa.Column("project", sa.Text, nullable=False, server_default="default"),
        sa.Column("destination", sa.Text),
        sa.Column("missing_matches", int64, nullable=False),
    )
    required: dict[str, Any] = {
        **dict.fromkeys(["watch", "kind"], sa.Text),
        **dict.fromkeys(["time", "up_to_number", "last_surge_at"], int64),
        **dict.fromkeys(["articles", "negative"], sa.Integer),
        **dict.fromkeys(["expected_articles", "expected_negative"], sa.Double),
    }
    op.create_table(
        "crises",
        sa.Column("number", int64, primary_key=True, autoincrement=False),
        sa.Column("project", sa.Text, nullable=False, server_default="default"),
        *(sa.Column(*item, nullable=False) for item in required.items()),
    )
    op.create_index("crises_by_watch", "crises", ["watch", "number"])
    op.add_column("messages", sa.Column("crisis", int64))


def _add_outlets() -> None:
    op.create_table(
        "outlets",
        sa.Column("project", sa.Text, primary_key=True, server_default="default"),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("site", sa.Text),
        sa.Column("country", sa.Text),
        sa.Column("tier", sa.Integer),
        sa.Column("audience", sa.BigInteger),
    )


def _add_briefing_drafts() -> None:
    for name in ("draft", "issue", "sent_stories"):
        op.add_column("briefings", sa.Column(name, sa.Text))


def _add_reports() -> None:
    """Add the headings, commentaries and schedules of client reports."""
    op.create_table(
        "report_brandings",
        sa.Column("project", sa.Text, primary_key=True, server_default="default"),
        sa.Column("client", sa.Text),
        sa.Column("logo", sa.LargeBinary),
    )
    op.create_table(
        "report_commentaries",
        sa.Column("project", sa.Text, primary_key=True, server_default="default"),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.add_column("briefings", sa.Column("report", sa.Text))


def _add_uploads() -> None:
    op.create_table(
        "uploads",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("progress", sa.Text, nullable=False),
        sa.Column("options", sa.Text),
    )
    op.create_table(
        "upload_files",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )


def _index_failed_translations() -> None:
    is_failed = sa.text("translation_status = 'failed'")
    op.create_index(
        "article_texts_untranslated",
        "article_texts",
        ["number"],
        sqlite_where=is_failed,
        postgresql_where=is_failed,
    )


def remove_postgresql_size_limits() -> None:
    """Keep unbounded values out of B-trees, and add the table for texts that exceed a tsvector."""
    if op.get_bind().dialect.name != "postgresql":
        return
    op.drop_index("articles_by_story")
    op.create_index("articles_by_story", "articles", ["story", "time"])
    op.drop_index("article_texts_by_id")
    op.create_index("article_texts_by_id", "article_texts", ["id"], postgresql_using="spgist")
    op.execute("CREATE TABLE fulltext_segments (number BIGINT NOT NULL, terms TSVECTOR NOT NULL)")
    op.create_index("fulltext_segments_by_number", "fulltext_segments", ["number"])
    op.execute(
        """CREATE INDEX fulltext_segments_terms ON fulltext_segments USING gin (terms)
           WITH (gin_pending_list_limit = 256)"""
    )


def _delete_undone_topics(connection: sa.Connection) -> None:
    """Delete the empty known topics that an undo in format 2 left retired."""
    connection.exec_driver_sql(
        "DELETE FROM topics WHERE status = 'known' AND retired "
        "AND NOT EXISTS (SELECT 1 FROM article_topics WHERE article_topics.topic = topics.id) "
        "AND NOT EXISTS (SELECT 1 FROM decisions WHERE subject = topics.id AND undone_by IS NULL "
        "AND action <> 'undo')"
    )


def _report_reinterpreted_watches(connection: sa.Connection) -> None:
    """Warn of each watch whose query has an operator or a sign that format 2 took for a word."""
    rows = connection.exec_driver_sql("SELECT id, query FROM watches WHERE query IS NOT NULL")
    for id, text in rows:
        context = {"watch": id, "query": text}
        try:
            query = parse_query(text)
        except QuerySyntaxError as error:
            log.warning("a watch's query is now invalid", extra=context | {"reason": str(error)})
            continue
        if query.notes or re.search(r"(?i)near/|\w[+#]|\bNOT \w+ \w", text):
            context["read_as"] = query.description
            log.warning("a watch's query may now be read differently", extra=context)


def _unify_publishers(connection: sa.Connection) -> None:
    """Replace an outlet's name by its site in `publisher`, where its story has both."""
    query = sa.text(
        "SELECT DISTINCT stories.id, sources, publisher FROM articles "
        "JOIN stories ON stories.id = story WHERE size > 1 AND publisher NOT LIKE :site_pattern"
    )
    update = sa.text(
        "UPDATE articles SET publisher = :site WHERE story = :id AND publisher = :name"
    )
    for id, sources, name in connection.execute(query, {"site_pattern": "%.%"}).all():
        aliases = get_publisher_aliases(msgspec.json.decode(sources, type=list[Source]))
        if name in aliases:
            connection.execute(update, {"site": aliases[name], "id": id, "name": name})

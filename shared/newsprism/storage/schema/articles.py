"""The tables of articles. Their labels are current: merges, moves and decisions update them."""

from sqlalchemy import Boolean, Column, Double, Index, LargeBinary, SmallInteger, Table, Text, text

from newsprism.storage.schema.base import Int64, metadata, primary_key, required_column

# This table has only the columns for filtering and counting, so that scans are fast.
articles = Table(
    "articles",
    metadata,
    primary_key("number", Int64),  # in order of arrival; unchanged by an edit
    required_column("sequence", Int64),  # from the same counter; renewed by an edit
    required_column("time", Int64),  # the publication time if `dated`, else an estimate
    required_column("dated", Boolean),
    required_column("status", Text),  # "known" or "new"
    required_column("topic", Text),  # the best topic; `article_topics` has all of them
    required_column("story", Text),
    Column("section", Text),
    Column("language", Text),
    Column("source", Text),
    required_column("publisher", Text),  # The feeds and sections of one outlet share a publisher.
    Column("country", Text),
    Column("duplicate_of", Text),  # the original's `id`
    Column("duplicate_of_key", Text),  # Null in formats 1 and 2; see `copies.ORIGINAL_KEY`.
    Column("text_extent", Text),  # a `TextExtent`
    Index("articles_by_sequence", "sequence", unique=True),
    Index("articles_by_time", "time", "number"),
    # With the last two columns, this index alone counts a story's independent sources. Their
    # values can exceed the 2,704 bytes of a B-tree row on PostgreSQL, so its index omits them.
    Index("articles_by_story", "story", "time", "publisher", "duplicate_of").ddl_if("sqlite"),
    Index("articles_by_story", "story", "time").ddl_if("postgresql"),
)

# A partial index applies only if a query has its condition as a literal.
IS_TRANSLATION_FAILED = text("translation_status = 'failed'")

article_texts = Table(
    "article_texts",
    metadata,
    primary_key("number", Int64),
    required_column("key", Text, unique=True),
    required_column("id", Text),
    required_column("revision", Text),
    required_column("received_at", Double),
    Column("published_at", Text),  # ISO 8601, as in the output
    required_column("novelty", Double),  # the gate's score; a known article shows at most 0.5
    Column("section_score", Double),
    Column("reach", Double),  # its story's predicted reach when the article arrived
    required_column("model", Text),
    required_column("discovered", Boolean),  # Its topic follows its row in `topic_members`.
    required_column("corrected", Boolean),  # A decision has set its topic.
    required_column("complete", Boolean),  # Format 1 kept only the start of a body.
    Column("translation_status", Text),
    Column("english", Text),  # the translated headline
    Column("url", Text),
    required_column("title", Text),
    Column("first_labels", LargeBinary),  # A repeat of the article gets these labels again.
    Column("meta", Text),  # a JSON object, or null if empty
    Column("passage", Text),  # the embedded text, or null if that is the title
    required_column("body", Text),
    Column("from_feed", Boolean),  # null if an older format stored the article
    Column("teaser", Text),  # the feed's own body, if `body` is the text of the entry's page
    # Unlike a B-tree, PostgreSQL's radix tree takes values of any length.
    Index("article_texts_by_id", "id", postgresql_using="spgist"),
    Index(
        "article_texts_untranslated",
        "number",
        sqlite_where=IS_TRANSLATION_FAILED,
        postgresql_where=IS_TRANSLATION_FAILED,
    ),
)

article_topics = Table(
    "article_topics",
    metadata,
    primary_key("number", Int64),
    primary_key("rank", SmallInteger),  # The best topic has rank 0.
    required_column("topic", Text),
    required_column("score", Double),
    required_column("time", Int64),  # a copy of `articles.time`, for listing a topic from one index
    Index("article_topics_by_topic", "topic", "time", "number"),
    sqlite_with_rowid=False,
)

# Whichever of the clusterer and the tracker gets an article first stores its vector.
vectors = Table(
    "vectors",
    metadata,
    primary_key("key", Text),
    required_column("vector", LargeBinary),  # the output of `arrays.quantize`
)

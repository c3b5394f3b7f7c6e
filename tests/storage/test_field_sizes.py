"""Every value within the input limits is stored and found, on SQLite and on PostgreSQL."""

import random

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from newsprism.core.failures import Failure, FailurePolicy
from newsprism.intake.records import (
    MAX_ID_LENGTH,
    MAX_SOURCE_LENGTH,
    MAX_TITLE_LENGTH,
    MAX_URL_LENGTH,
)
from newsprism.storage.migrations.versions.format_3 import remove_postgresql_size_limits
from newsprism.storage.queries.articles import count_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import open_reader
from tests.clustering.synthetic import as_known

CODE_POINTS = {
    "ASCII": range(128),  # NUL and the other control characters are included.
    "Latin": range(ord("a"), ord("z") + 1),
    "Han": range(0x4E00, 0x9FA5),
    "astral Han": range(0x20000, 0x2A6D6),
    "Hangul": range(0xAC00, 0xD7A3),
    "combining marks": range(0x300, 0x370),
    "ligatures": range(0xFDF0, 0xFDFC),
    "surrogates": range(0xD800, 0xE000),
}
LIMITS = {"id": MAX_ID_LENGTH, "host": MAX_URL_LENGTH - 20, "title": MAX_TITLE_LENGTH, "body": 3000}
LIMITS |= {"source": MAX_SOURCE_LENGTH, "note": 3000}
LENGTHS = st.fixed_dictionaries(
    {name: st.just(limit) | st.integers(1, limit) for name, limit in LIMITS.items()}
)


def generate_text(generator, alphabet, length):
    """Return random text, which PostgreSQL cannot compress to fit an index row."""
    return "文" + "".join(map(chr, generator.choices(CODE_POINTS[alphabet], k=length - 1)))


def test_fields_of_any_size_within_the_limits_are_stored_unchanged(stages_per_database, news):
    generator = random.Random(0)

    @settings(max_examples=12, suppress_health_check=[HealthCheck.too_slow])
    @given(st.sampled_from(list(CODE_POINTS)), LENGTHS)
    def check_fields(alphabet, lengths):
        fields = {name: generate_text(generator, alphabet, n) for name, n in lengths.items()}
        fields["url"] = f"https://{fields.pop('host')}.com/1"
        copy_fields = fields | {"id": generate_text(generator, alphabet, lengths["id"])}
        subject = news.create_subject()
        items = news.create_articles(subject, cosine=1, **fields) + news.create_articles(
            subject, cosine=1, **copy_fields
        )
        stages_per_database.discover(items)
        stored_count = len(stages_per_database.export_articles())
        stages_per_database.discover(items)
        stored = {article.key: article for article in stages_per_database.export_articles()}
        assert len(stored) == stored_count
        for article in (item.article for item in items):
            for name in ("id", "title", "url", "source", "meta"):
                assert getattr(stored[article.key], name) == getattr(article, name)

    for alphabet in CODE_POINTS:
        check_fields = example(alphabet, LIMITS)(check_fields)
    check_fields()
    assert (
        max(len(article.duplicate_of or "") for article in stages_per_database.export_articles())
        == MAX_ID_LENGTH
    )


@pytest.fixture
def on_postgresql(open_stages, postgres):
    return open_stages(database_url=postgres.create_database())


def use_format_2_indexes(stages):
    with stages.state.database.write() as connection:
        connection.exec_driver_sql("""
            DROP INDEX article_texts_by_id, articles_by_story;
            CREATE INDEX article_texts_by_id ON article_texts (id);
            CREATE INDEX articles_by_story ON articles (story, time, publisher, duplicate_of)""")


def test_a_database_size_error_is_attributed_to_its_record_and_not_retried(on_postgresql, news):
    use_format_2_indexes(on_postgresql)
    oversized = news.create_unrelated(1, id=generate_text(random.Random(0), "Han", 950))
    batch = as_known([*news.create_unrelated(1), *oversized, *news.create_unrelated(1)])
    outcomes = FailurePolicy("the tracker", on_postgresql.settings).run(batch, on_postgresql.store)
    assert [outcome.record for outcome in outcomes if isinstance(outcome, Failure)] == [batch[1]]
    assert len(on_postgresql.export_articles()) == 2


def test_the_migration_gives_the_indexes_of_a_new_database(on_postgresql, news):
    database = on_postgresql.state.database
    list_indexes = "SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema"
    on_postgresql.track(news.create_unrelated(1, title="Dam fails"))
    with database.write() as connection:
        expected = set(connection.exec_driver_sql(list_indexes).scalars())
        connection.exec_driver_sql("DROP TABLE fulltext_segments")
    use_format_2_indexes(on_postgresql)
    with database.write() as connection, Operations.context(MigrationContext.configure(connection)):
        remove_postgresql_size_limits()
        assert set(connection.exec_driver_sql(list_indexes).scalars()) == expected
    with open_reader(on_postgresql.state) as reader:
        assert count_articles(reader, Filter.parse(query="dam")) == 1

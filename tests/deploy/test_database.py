"""The roles that init.sql creates on a real PostgreSQL."""

import psycopg
import pytest
from sqlalchemy import inspect

from newsprism.settings import Settings
from newsprism.storage.opening import State
from tests.deploy.variants import DATABASE_PASSWORD

SHARED = {"articles", "stories", "topics", "events", "watches", "entities", "article_entities"}


@pytest.fixture(scope="module")
def tables(database_url):
    with State(Settings(database_url=database_url), create=True) as state:
        return inspect(state.database.engine).get_table_names()


def test_grafana_reads_only_granted_tables(grafana, tables):
    def can_read(table):
        try:
            return bool(grafana.execute(f"SELECT FROM {table} LIMIT 1"))
        except psycopg.errors.InsufficientPrivilege:
            return False

    assert set(filter(can_read, tables)) == SHARED
    assert {"feeds", "properties", "article_texts"} < set(tables)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM stories",
        "UPDATE topics SET name = ''",
        "CREATE TABLE notes (text text)",
        "CREATE TEMPORARY TABLE notes (text text)",
    ],
)
def test_grafana_cannot_write(grafana, tables, statement):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        grafana.execute(statement)


def test_service_role_is_not_superuser(database_url):
    with psycopg.connect(database_url) as connection:
        assert connection.execute("SHOW is_superuser").fetchone() == ("off",)
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(database_url, user="postgres", password=DATABASE_PASSWORD)

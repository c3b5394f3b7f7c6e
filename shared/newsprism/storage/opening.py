"""Opening the state that the settings specify."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from newsprism.core.events import compute_digest
from newsprism.core.files import PRIVATE_MODE
from newsprism.errors import NewsprismError, NoState
from newsprism.settings import Settings
from newsprism.storage.cluster_index import ClusterIndex
from newsprism.storage.clusters import TOPICS, ClusterTables
from newsprism.storage.collection import Collection
from newsprism.storage.database import Database
from newsprism.storage.header import Header, read_header
from newsprism.storage.migrations import REVISION, get_stored_revision, upgrade_schema
from newsprism.storage.vectors import ArticleIndex

DATABASE_FILE = "newsprism.sqlite"
INDEX_DIRECTORY = "index"


class State:
    """The database and its vector indexes. It is thread-safe."""

    def __init__(self, settings: Settings, create: bool = False) -> None:
        """Without `create`, raise `NoState` if the state does not exist."""
        self.settings = settings
        location = get_database_location(settings)
        if isinstance(location, Path) and not location.exists():
            if not create:
                raise NoState(
                    f"{settings.state} holds no state: `newsprism run --state` creates one"
                )
            location.parent.mkdir(parents=True, exist_ok=True)
            location.touch(PRIVATE_MODE)
        self.database = Database(location)
        with self.database.read() as connection:
            revision = get_stored_revision(connection)
        if revision is None and not create:
            raise NoState(f"{self.database.name} holds no state: `newsprism run` creates one")
        if revision != REVISION:
            upgrade_schema(self.database)
        self.article_index = ArticleIndex(self.database, partial(self.open_collection, "articles"))
        self.topic_index = self.open_cluster_index(TOPICS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def read_header(self) -> Header:
        with self.database.read() as connection:
            return read_header(connection)

    def borrow_article_index(self) -> ArticleIndex:
        """Return an index for a short job, which raises `IndexInUse` instead of building a copy."""
        return ArticleIndex(self.database, partial(self.open_collection, "articles", borrowed=True))

    def open_cluster_index(
        self, tables: ClusterTables[Any], borrowed: bool = False
    ) -> ClusterIndex:
        """Return the centroid index of `tables`, which opens its collection on first use."""
        return ClusterIndex(
            self.database, partial(self.open_collection, tables.name, borrowed), tables
        )

    def open_collection(self, name: str, borrowed: bool = False) -> Collection:
        settings = self.settings
        if settings.qdrant_url:
            from newsprism.storage.qdrant_server import ServerCollection, create_client

            client = create_client(settings.qdrant_url, settings.qdrant_api_key)
            return ServerCollection(client, f"{settings.collection_prefix}-{name}")

        from newsprism.storage.edge import EdgeCollection

        return EdgeCollection(self.index_directory / name, name != "articles", borrowed)

    @cached_property
    def index_directory(self) -> Path:
        if self.settings.state:
            return self.settings.state / INDEX_DIRECTORY
        return self.settings.cache / INDEX_DIRECTORY / compute_digest(self.database.name)

    def close(self) -> None:
        self.article_index.close()
        self.topic_index.close()
        self.database.close()


def get_database_location(settings: Settings) -> Path | str:
    if settings.database_url:
        return settings.database_url
    if settings.qdrant_url:
        raise NewsprismError(
            "--qdrant-url needs --database-url, or each service would keep a database of its own; "
            "`newsprism migrate` moves the records of format 1 from Qdrant into it"
        )
    if settings.state is None:
        raise NewsprismError("--state or --database-url is required")
    return settings.state / DATABASE_FILE

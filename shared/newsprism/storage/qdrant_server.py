"""A collection on a Qdrant server."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from newsprism.core.arrays import Floats
from newsprism.core.redaction import has_ambiguous_password
from newsprism.errors import NewsprismError, Unavailable
from newsprism.storage.collection import (
    HNSW_EF,
    OVERSAMPLING,
    POSITION_ID,
    VECTOR_NAME,
    Hit,
    IndexPosition,
    Point,
    Search,
)
from newsprism.storage.statements import batched

TIMEOUT = 60  # seconds
MAX_REQUEST_BYTES = 16 * 2**20  # The server rejects requests over 32 MB.
BYTES_PER_VALUE, BYTES_PER_POINT = len("-0.1234,"), 512  # upper bounds in JSON


def create_client(url: str, api_key: str | None) -> QdrantClient:
    if has_ambiguous_password(url):
        raise NewsprismError('percent-encode "/", "?" and "#" in the password of qdrant-url')
    with warnings.catch_warnings():
        # The URL's scheme is the operator's choice, as on a private container network.
        warnings.filterwarnings("ignore", "Api key is used with an insecure connection")
        try:
            return QdrantClient(
                url=url, api_key=api_key, timeout=TIMEOUT, check_compatibility=False
            )
        except ValueError:  # Its message quotes the URL.
            raise NewsprismError("qdrant-url must look like http://HOST:6333") from None


class ServerCollection:
    def __init__(self, client: QdrantClient, name: str) -> None:
        self._client = client
        self._name = name

    def get_position(self) -> IndexPosition | None:
        with translate_errors():
            if not self._client.collection_exists(self._name):
                return None
            records = self._client.retrieve(self._name, [POSITION_ID])
        return msgspec.convert(records[0].payload, IndexPosition) if records else None

    def reset(self, dimensions: int, position: IndexPosition) -> None:
        vectors = models.VectorParams(
            size=dimensions, distance=models.Distance.DOT, datatype=models.Datatype.FLOAT16
        )
        binary = models.BinaryQuantization(binary=models.BinaryQuantizationConfig())
        with translate_errors():
            self._client.delete_collection(self._name)
            self._client.create_collection(
                self._name, {VECTOR_NAME: vectors}, quantization_config=binary
            )
            for field in ("first", "last"):
                self._client.create_payload_index(self._name, field, models.PayloadSchemaType.FLOAT)
        self.upsert([], position)

    def upsert(self, points: Sequence[Point], position: IndexPosition) -> None:
        converted = [
            models.PointStruct(
                id=id,
                vector={VECTOR_NAME: _round_vector(vector)},
                payload={"first": first, "last": last},
            )
            for id, vector, first, last in points
        ]
        marker = models.PointStruct(
            id=POSITION_ID, vector={}, payload=msgspec.to_builtins(position)
        )
        with translate_errors():
            for batch in [*batched(converted, _compute_batch_size(points)), [marker]]:
                _check_result(self._client.upsert(self._name, batch))

    def delete(self, ids: Sequence[int]) -> None:
        with translate_errors():
            for batch in batched(ids):
                _check_result(self._client.delete(self._name, models.PointIdsList(points=[*batch])))

    def search(self, searches: Sequence[Search], limit: int) -> list[list[Hit]]:
        rescoring = models.QuantizationSearchParams(rescore=True, oversampling=OVERSAMPLING)
        requests = [
            models.QueryRequest(
                query=_round_vector(search.vector),
                using=VECTOR_NAME,
                filter=_build_filter(search),
                params=models.SearchParams(hnsw_ef=HNSW_EF, quantization=rescoring),
                limit=limit,
            )
            for search in searches
        ]
        with translate_errors():
            return [
                [Hit(int(hit.id), hit.score) for hit in response.points]
                for batch in batched(requests, _compute_batch_size(searches))
                for response in self._client.query_batch_points(self._name, batch)
            ]

    def count(self) -> int:
        with translate_errors():
            return self._client.count(self._name, exact=True).count - 1

    def close(self) -> None:
        self._client.close()


@contextmanager
def translate_errors() -> Iterator[None]:
    """Map client errors to ours. No article can make a request invalid, so a 400 is transient."""
    try:
        yield
    except UnexpectedResponse as error:
        message = f"the Qdrant server answered {error.status_code} {error.reason_phrase}"
        if error.status_code in (401, 403):
            raise NewsprismError(f"{message}: check qdrant-api-key") from None
        raise Unavailable(f"{message}: {error.content[:200].decode(errors='replace')}") from None
    except (ApiException, QdrantException) as error:
        raise Unavailable(f"cannot reach the Qdrant server: {error}") from error


def _round_vector(vector: Floats) -> list[float]:
    """Round to four decimals, which more than halves a request's size."""
    values: list[float] = vector.astype(float).round(4).tolist()
    return values


def _compute_batch_size(items: Sequence[Point] | Sequence[Search]) -> int:
    dimensions = len(items[0].vector) if items else 0
    return MAX_REQUEST_BYTES // (dimensions * BYTES_PER_VALUE + BYTES_PER_POINT)


def _check_result(result: models.UpdateResult) -> None:
    if result.status != models.UpdateStatus.COMPLETED:
        raise Unavailable(f"the Qdrant server did not confirm a write: {result.status}")


def _build_filter(search: Search) -> models.Filter:
    return models.Filter(
        must=[
            models.FieldCondition(key="last", range=models.Range(gte=search.since or -1e18)),
            models.FieldCondition(key="first", range=models.Range(lte=search.until or 1e18)),
        ]
    )

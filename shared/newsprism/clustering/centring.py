"""Removes from an article's vector what its language and the presence of a body put there.

Without this, all articles in one language look alike, and so do all articles with a summary.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import msgspec
import numpy as np

from newsprism.clustering.member import Member
from newsprism.core.arrays import Floats, dequantize, pack_vector, unpack_vector

GRID = 2.0**14  # float32 sums a sample of values on this grid exactly, in any order.
PRIOR_ARTICLES = 16  # A mean is shrunk to zero as if by this many articles.
# A new version of a mean is stored at these article counts. The last version is final.
VERSION_COUNTS = frozenset(base << shift for base in (1, 3) for shift in range(10))


class LanguageMean(msgspec.Struct):
    """The running mean of one language's articles, with or without a body.

    A member is always centred with the version that was current when it arrived, so that the
    clusters' vector sums stay valid.
    """

    count: int = 0
    total: bytes = b""  # sum of the vectors, in float32
    versions: list[bytes] = []  # each in the form of `arrays.pack`


class Centring:
    def __init__(self, centre: Floats, load_mean: Callable[[str], LanguageMean]) -> None:
        """`centre` is the mean of assorted news, and `load_mean` reads a stored mean by name."""
        self.centre = centre
        self.modified: dict[str, LanguageMean] = {}  # the means to store, by name
        self._get_mean = cache(load_mean)
        self._get_direction = lru_cache(maxsize=4096)(self._compute_direction)

    def get_directions(self, members: Sequence[Member]) -> Floats:
        """Return the centred unit vector of each member."""
        rows = [
            self._get_direction(member.vector, _get_mean_name(member), member.mean_version)
            for member in members
        ]
        return np.array(rows, np.float32).reshape(-1, len(self.centre))

    def annotate(self, member: Member) -> None:
        """Set the version of the mean that centres `member` to the current one."""
        member.mean_version = len(self._get_mean(_get_mean_name(member)).versions)

    def learn(self, member: Member) -> None:
        """Add `member` to its language's mean, unless that mean is final."""
        name = _get_mean_name(member)
        mean = self._get_mean(name)
        if len(mean.versions) == len(VERSION_COUNTS):
            return
        total = dequantize(member.vector) - self.centre
        if mean.count:
            total += np.frombuffer(mean.total, "<f4")
        mean.count, mean.total = mean.count + 1, total.astype("<f4").tobytes()
        if mean.count in VERSION_COUNTS:
            mean.versions.append(pack_vector(total / (mean.count + PRIOR_ARTICLES)))
        self.modified[name] = mean

    def clear_cache(self) -> None:
        """Discard the means in memory, so that the stored ones are read again."""
        self.modified = {}
        self._get_mean.cache_clear()
        self._get_direction.cache_clear()

    def _compute_direction(self, quantized: bytes, mean_name: str, version: int) -> Floats:
        vector = dequantize(quantized) - self.centre
        # After a change of encoder, fewer versions may exist than `version`.
        if version and (versions := self._get_mean(mean_name).versions[:version]):
            vector -= unpack_vector(versions[-1])
        on_grid: Floats = np.rint(vector * (GRID / (float(vector @ vector) ** 0.5 or 1))) / GRID
        return on_grid


def _get_mean_name(member: Member) -> str:
    return f"{member.language or ''}:{'body' if member.sketch else 'headline'}"

"""The scale of a chart's count axis."""

import math


def round_axis_maximum(max_count: float) -> int:
    """Return an axis maximum of at least `max_count`, whose quarters are round integers."""
    magnitude: int = 10 ** math.floor(math.log10(max(max_count / 4, 1)))
    candidates = (4 * factor * magnitude for factor in (1, 2, 3, 4, 5, 6, 8, 10))
    return next(candidate for candidate in candidates if candidate >= max_count)

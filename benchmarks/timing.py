"""Throughput measurement and the formatting of ratios."""

import time
from statistics import median


def measure_rate(function, items):
    started = time.perf_counter()
    function(items)
    return len(items) / (time.perf_counter() - started)


def format_median_and_range(ratios):
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"

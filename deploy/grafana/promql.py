"""PromQL builders. Metric names omit the `newsprism_` prefix."""


def sum_rate(counter, by=""):
    return _sum_by(f"rate(newsprism_{counter}[$__rate_interval])", by)


def count_events(counter, by="", window="$__range"):
    """Count the events in a window, those before a series' first scrape included.

    `increase` misses them, and after a quick backfill they may be all that a topic has.
    """
    samples = f"newsprism_{counter}[{window}]"
    before = f"last_over_time(newsprism_{counter}[6h] offset {window})"
    first = f"min_over_time({samples}) unless {before}"
    return f"round({_sum_by(f'increase({samples}) + ({first}) or increase({samples})', by)})"


def estimate_quantile(share, histogram, by="le"):
    return f"histogram_quantile({share}, {sum_rate(histogram, by)})"


def compute_new_share(window):
    new = f'sum(increase(newsprism_verdicts_total{{status="new"}}[{window}]))'
    return f"{new} / (sum(increase(newsprism_verdicts_total[{window}])) > 0)"


def join_stage_label(process_metric):
    """Return `process_metric` with the `stage` label of its process."""
    stages = "group by (instance, stage) (newsprism_stage_live)"
    return f"{stages} * on (instance) group_left () {process_metric}"


def _sum_by(series, by):
    return f"sum by ({by}) ({series})" if by else f"sum({series})"

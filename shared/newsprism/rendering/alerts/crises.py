"""The text that explains a crisis."""

from newsprism.core.crises import WINDOW_HOURS
from newsprism.rendering.alerts.documents import format_count
from newsprism.usecases.crises import Crisis


def describe_crisis(crisis: Crisis) -> str:
    """Return the counts of `crisis`, each with its expected value if the history has one."""
    volume = f"{format_count(crisis.articles, 'article')} in {WINDOW_HOURS} hours"
    volume += _format_expected(crisis.expected_articles)
    if not crisis.negative:
        return volume
    return f"{volume}, {crisis.negative:,} negative{_format_expected(crisis.expected_negative)}"


def _format_expected(count: float) -> str:
    if not count:
        return ""
    return f" (usually {'under 1' if count < 1 else f'about {count:,.0f}'})"

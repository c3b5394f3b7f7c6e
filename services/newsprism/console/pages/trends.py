"""The trends page, which compares queries over time."""

from datetime import date, timedelta, tzinfo
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from newsprism.console.pages.articles import locate_syntax_error
from newsprism.console.pages.responses import render_page
from newsprism.console.parameters import Backend, SelectionParameters
from newsprism.console.periods import Period
from newsprism.console.permissions import requires
from newsprism.errors import BadRecord
from newsprism.rendering.axes import round_axis_maximum
from newsprism.storage.queries.filter import MAX_QUERIES
from newsprism.storage.queries.monitoring import is_comparable
from newsprism.storage.queries.periods import get_day_range, get_default_period_end
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.steps import get_next_step_start
from newsprism.storage.queries.trends import Step, Trends
from newsprism.storage.queries.volumes import get_time_range
from newsprism.usecases.search import compare_queries
from newsprism.usecases.watches import list_watch_queries

router = APIRouter()

DEFAULT_DAYS_OPTIONS = 30, 7
MAX_DAILY_PERIOD, MAX_WEEKLY_PERIOD = timedelta(120), timedelta(3 * 366)  # for the default step


@router.get("/trends")
@requires("read")
def render_trends(
    request: Request,
    backend: Backend,
    selection: SelectionParameters,
    by: Step | None = None,
    measure: Literal["articles", "sources", "share"] = "articles",
) -> Response:
    # The queries are alternatives, so neither the period nor the scope depends on them.
    queries, selection = selection.filter.queries, selection.replace_filter(queries=())
    with backend.read() as reader:
        default_days = None if selection.has_period else _find_comparable_days(reader)
        period = Period.from_selection(reader, selection, backend.zone, default_days)
        by = by or _choose_step(reader, period)
        context: dict[str, Any] = {"trends": None, "error": None}
        try:
            if queries:
                trends = compare_queries(reader, queries, period.selection, backend.zone, by)
                points = (point for series in trends.series for point in series.points)
                max_value = max(getattr(point, measure) for point in points)
                context["trends"] = trends
                context["axis_maximum"] = 1 if measure == "share" else round_axis_maximum(max_value)
        except BadRecord as error:
            context["error"] = str(error)
        return render_page(
            request,
            reader,
            "trends.html",
            422 if context["error"] else 200,
            **context,
            syntax_error=locate_syntax_error(queries),
            queries=queries,
            period=period,
            by=by,
            measure=measure,
            get_step_parameters=partial(_get_step_parameters, backend.zone),
            max_queries=MAX_QUERIES,
            watched=list_watch_queries(reader),
        )


def _find_comparable_days(reader: Reader) -> int | None:
    """Return the first of `DEFAULT_DAYS_OPTIONS` whose preceding period was monitored, or None."""
    end = get_default_period_end(reader)
    for days in DEFAULT_DAYS_OPTIONS:
        if is_comparable(reader, end - timedelta(2 * days), end - timedelta(days), end):
            return days
    return None


def _get_step_parameters(zone: tzinfo, trends: Trends, start: date) -> dict[str, str]:
    """Return the query parameters of the part of the step at `start` that `trends` counts."""
    since, until = get_day_range(start, get_next_step_start(start, trends.by) - timedelta(1), zone)
    since, until = max(since, trends.since), min(until, trends.until)
    return {"since": since.isoformat(), "until": until.isoformat()}


def _choose_step(reader: Reader, period: Period) -> Step:
    duration = period.end - (period.filter.since or (get_time_range(reader) or (period.end,))[0])
    if duration <= MAX_DAILY_PERIOD:
        return "day"
    return "week" if duration <= MAX_WEEKLY_PERIOD else "month"

"""The query parameters of the Report page and the report endpoints."""

from typing import Annotated

from fastapi import Depends, Query

from newsprism.console.parameters import Backend, SelectionParameters, Values
from newsprism.storage.queries.filter import Filter
from newsprism.usecases.digest_subjects import Subjects
from newsprism.usecases.reports.compilation import ReportRequest
from newsprism.usecases.selection import Selection


async def _parse_report_request(
    backend: Backend,
    selection: SelectionParameters,
    watch: Annotated[Values, Query(description="A watch's id or name")] = None,
    month: Annotated[str, Query(description="A calendar month, such as 2027-01")] = "",
) -> ReportRequest:
    requested = selection.filter
    subjects = Subjects(
        watches=tuple(filter(None, watch or ())),
        queries=requested.queries,
        topics=requested.topics,
        sections=requested.sections,
        languages=requested.languages,
        sources=requested.sources,
        countries=requested.countries,
        story_ids=requested.stories,
        entities=requested.entities,
        tones=requested.tones,
        copies=requested.copies,
    )
    period = Filter(
        since=requested.since, until=requested.until, up_to_number=requested.up_to_number
    )
    return ReportRequest(
        subjects=subjects,
        selection=Selection(period, selection.days),
        month=month,
        zone=backend.zone,
    )


RequestedReport = Annotated[ReportRequest, Depends(_parse_report_request)]

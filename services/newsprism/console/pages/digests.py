"""The Digest page, which also manages briefings."""

from dataclasses import replace
from functools import partial
from itertools import count
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from newsprism.console.choices import get_facet_names
from newsprism.console.digests import RequestedDigest
from newsprism.console.pages.responses import Text, Texts, redirect, render_page
from newsprism.console.parameters import Backend
from newsprism.console.periods import Period
from newsprism.console.permissions import requires
from newsprism.rendering.alerts.delivery import describe_delivery, describe_schedule, is_failing
from newsprism.rendering.subject_parameters import build_digest_parameters
from newsprism.usecases import briefings as usecases
from newsprism.usecases.briefings import Briefing, BriefingOptions
from newsprism.usecases.destinations import get_delivery_status
from newsprism.usecases.digest_subjects import describe_subjects
from newsprism.usecases.digests import DEFAULT_HOURS
from newsprism.usecases.schedules import DAYS
from newsprism.usecases.watches import list_watches

router = APIRouter()

DEFAULT_NAME = "Morning briefing"


@router.get("/digest")
@requires("view")
def show_digest(request: Request, backend: Backend, parameters: RequestedDigest) -> Response:
    with backend.read() as reader:
        digest = parameters.compile(backend, reader)
        days = (parameters.hours or DEFAULT_HOURS) // 24 or 1
        period = Period.from_selection(reader, parameters.selection, backend.zone, days)
        period = replace(
            period, filter=replace(period.filter, since=digest.since, until=digest.until)
        )
        briefings = usecases.list_briefings(reader)
        return render_page(
            request,
            reader,
            "digest.html",
            digest=digest,
            period=period,
            subjects=parameters.subjects,
            limit=parameters.limit,
            watches=list_watches(reader),
            sections=get_facet_names(reader, "section"),
            briefings=briefings,
            default_name=_find_unused_name(briefings),
            delivery=get_delivery_status(reader),
            describe_delivery=describe_delivery,
            describe_schedule=describe_schedule,
            describe_subjects=partial(describe_subjects, reader),
            build_digest_parameters=build_digest_parameters,
            is_failing=is_failing,
            weekdays=DAYS,
        )


@router.post("/briefings")
@requires("edit")
def add_briefing(
    backend: Backend,
    name: Text = "",
    watch: Texts = (),
    q: Texts = (),
    topic: Texts = (),
    section: Texts = (),
    language: Texts = (),
    source: Texts = (),
    country: Texts = (),
    story: Texts = (),
    entity: Texts = (),
    tone: Texts = (),
    copies: Annotated[bool, Form()] = True,
    time: Texts = (),
    day: Texts = (),
    timezone: Text = "",
    destination: Text = "",
    limit: Annotated[int | None, Form()] = None,
) -> Response:
    options = BriefingOptions(
        watches=watch,
        queries=q,
        topics=topic,
        sections=section,
        languages=language,
        sources=source,
        countries=country,
        story_ids=story,
        entities=entity,
        tones=tone,
        copies=copies,
        times=time,
        days=day,
        timezone=timezone.strip() or backend.settings.timezone,
        stories=limit,
        destination=destination,
    )
    briefing = usecases.add_briefing(backend.database, name, options)
    return redirect("/digest", **build_digest_parameters(briefing.subjects), done="briefing")


@router.post("/briefings/{id}")
@requires("edit")
def update_briefing(
    backend: Backend,
    id: str,
    time: Text = "",
    day: Texts = (),
    timezone: Text = "",
    destination: Text = "",
) -> Response:
    options = BriefingOptions(
        times=(time,), days=day, timezone=timezone.strip(), destination=destination
    )
    usecases.update_briefing(backend.readable_state.database, id, options)
    return redirect("/digest", done="briefing-changed")


@router.post("/briefings/{id}/remove")
@requires("edit")
def remove_briefing(backend: Backend, id: str) -> Response:
    usecases.remove_briefing(backend.readable_state.database, id)
    return redirect("/digest", done="unbriefing")


def _find_unused_name(briefings: list[Briefing]) -> str:
    used = {briefing.name.casefold() for briefing in briefings}
    names = (DEFAULT_NAME if index == 1 else f"{DEFAULT_NAME} {index}" for index in count(1))
    return next(name for name in names if name.casefold() not in used)

"""Defining a known topic from a description and a few answers, and editing that definition.

The URL holds the whole draft, so the Back button reverts a round of answers, and nothing is stored
until the topic is saved.
"""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from newsprism.console.pages.responses import Text, redirect, render_page
from newsprism.console.parameters import Backend, Values
from newsprism.console.permissions import requires
from newsprism.errors import BadRecord, NoState
from newsprism.storage.articles import get_article_numbers
from newsprism.storage.queries.articles import read_articles
from newsprism.usecases.curation.beats import Beat, define_topic, get_definition, preview_topic

router = APIRouter()

QUESTIONS_PER_ROUND = 5
RECOMMENDED_ANSWER_COUNT = 20
ANSWER_PREFIX = "answer-"  # of a form field, whose name ends with an article's key


async def _parse_draft(
    name: str = "",
    description: str = "",
    must: str = "",
    must_not: str = "",
    accepted: Annotated[Values, Query()] = None,
    rejected: Annotated[Values, Query()] = None,
    topic: str = "",
) -> Beat:
    queries = must.strip() or None, must_not.strip() or None
    answers = tuple(accepted or ()), tuple(rejected or ())
    return Beat(name, description, *queries, *answers, topic or None)


async def _parse_form(
    request: Request,
    name: Text = "",
    description: Text = "",
    must: Text = "",
    must_not: Text = "",
    topic: Text = "",
) -> Beat:
    answers = {
        field.removeprefix(ANSWER_PREFIX): value
        for field, value in (await request.form()).items()
        if field.startswith(ANSWER_PREFIX)
    }
    accepted = [key for key, answer in answers.items() if answer == "yes"]
    rejected = [key for key, answer in answers.items() if answer == "no"]
    description = description.replace("\r\n", "\n")
    return await _parse_draft(name, description, must, must_not, accepted, rejected, topic)


@router.get("/beats")
@requires("curate")
def show_beat_form(
    request: Request, backend: Backend, beat: Annotated[Beat, Depends(_parse_draft)]
) -> Response:
    """Show the draft in the URL. With only `topic`, show that topic's saved definition."""
    if beat.topic and not (beat.name or beat.description):
        beat = get_definition(backend.curator, beat.topic)
    preview, error_message = None, None
    try:
        if beat.name or beat.description:
            embed = backend.dependencies.embed
            preview = preview_topic(backend.curator, embed, beat, QUESTIONS_PER_ROUND)
    except (BadRecord, NoState) as error:
        error_message = str(error) if isinstance(error, BadRecord) else "no articles are stored yet"
    with backend.read() as reader:
        keys = [key for key in (*beat.accepted, *beat.rejected) if key.isalnum()]
        numbers = get_article_numbers(reader.connection, keys)
        return render_page(
            request,
            reader,
            "beats.html",
            422 if error_message else 200,
            beat=beat,
            preview=preview,
            answered=read_articles(reader, sorted(numbers.values())),
            error_message=error_message,
            advised=RECOMMENDED_ANSWER_COUNT,
        )


@router.post("/beats")
@requires("curate")
def submit_beat_form(
    backend: Backend, beat: Annotated[Beat, Depends(_parse_form)], save: Text = ""
) -> Response:
    if not save:
        return redirect("/beats", **asdict(beat))
    decision = define_topic(backend.curator, backend.dependencies.embed, beat)
    return redirect("/topic", id=decision.subject, days=0, decision=decision.number)

"""The subcommands of `topics` that make, list and undo decisions. All work while articles flow."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from newsprism.app.cli.topics import print_topics, topics
from newsprism.app.options import Command, with_settings
from newsprism.app.printing import format_minute, json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.core.access import OPERATOR_NAME
from newsprism.errors import NotFound
from newsprism.rendering.terminal import print_table
from newsprism.settings import (
    CurationSettings,
    EncoderSettings,
    ModelSettings,
    PassageSettings,
    Settings,
    StorageSettings,
)
from newsprism.settings.intake import ZoneSettings

if TYPE_CHECKING:
    from newsprism.core.events.topics import Action
    from newsprism.storage.curation.history import Decision
    from newsprism.storage.queries.views import ArticleView
    from newsprism.usecases.curation.beats import Beat

ROUND_COUNT, QUESTIONS_PER_ROUND = 5, 4

with_model_settings = with_settings(
    StorageSettings, ModelSettings, EncoderSettings, PassageSettings, CurationSettings
)
confirm_option = click.option(
    "--confirm",
    is_flag=True,
    help="Even from a watched topic to a muted one, or to a new topic with a partial name.",
)


@topics.command("rename")
@click.argument("topic")
@click.argument("name")
@with_model_settings
def rename_topic(**options: Any) -> None:
    """Give a topic a name that automatic naming never replaces."""
    _apply_action("rename", **options)


@topics.command("merge")
@click.argument("topic")
@click.argument("into")
@confirm_option
@with_settings(StorageSettings)
def merge_topics(**options: Any) -> None:
    """Merge two discovered topics, with the name of INTO and the id of the older."""
    _apply_action("merge", **options)


@topics.command("mute")
@click.argument("topic")
@with_model_settings
def mute_topic(**options: Any) -> None:
    """Exclude a topic from lists, digests and alerts. Its articles are kept."""
    _apply_action("mute", **options)


@topics.command("unmute")
@click.argument("topic")
@with_model_settings
def unmute_topic(**options: Any) -> None:
    """Include a muted topic again."""
    _apply_action("unmute", **options)


@topics.command("promote")
@click.argument("topic")
@click.option("--name", help="A new or existing known topic; by default the topic's own name.")
@confirm_option
@with_model_settings
def promote_topic(**options: Any) -> None:
    """Make a discovered topic a known one, in the model and for its stored articles."""
    _apply_action("promote", **options)


@topics.command("retire")
@click.argument("topic")
@with_model_settings
def retire_topic(**options: Any) -> None:
    """Stop assigning a known topic to new articles. Stored ones keep it."""
    _apply_action("retire", **options)


@topics.command("correct")
@click.argument("article")
@click.argument("topic", required=False)
@click.option("--none", "is_none", is_flag=True, help="The article belongs to no existing topic.")
@confirm_option
@with_model_settings
def correct_article(is_none: bool, **options: Any) -> None:
    """Assign an article, given by key or id, to a known, a discovered or a new topic."""
    if is_none == bool(options["topic"]):
        raise click.UsageError("exactly one of TOPIC and --none is required")
    _apply_action("correct", **options)


@topics.command("undo")
@click.argument("decision", required=False)
@with_model_settings
def undo_decision(**options: Any) -> None:
    """Undo the latest decision, or the one with this number in the history."""
    _apply_action("undo", **options)


@topics.command("history")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@json_option
@with_settings(StorageSettings, ZoneSettings)
def print_history(limit: int, as_json: bool, settings: Settings) -> None:
    """List the decisions, the latest first."""
    from newsprism.usecases.curation.undo import list_history

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        decisions = list_history(reader, limit=limit).items
    if as_json:
        return print_json(decisions)
    zone = settings.zone()
    rows = [
        (
            item.number,
            format_minute(item.time, zone),
            _format_decision(item),
            item.author or OPERATOR_NAME,
        )
        for item in decisions
    ]
    print_table(["number", "time", "decision", "author"], rows)


def _format_decision(decision: Decision) -> str:
    headline = f": {decision.headline}" if decision.headline else ""
    return decision.description + headline + " (undone)" * decision.undone


def with_beat_options(command: Command) -> Command:
    options = [
        click.option("--must", metavar="QUERY", help="A query that its articles must match."),
        click.option("--must-not", metavar="QUERY", help="A query that they must not match."),
        click.option("--accept", "accepted", multiple=True, help="A matching article's id or key."),
        click.option("--reject", "rejected", multiple=True, help="A counterexample. Both repeat."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show what the definition would label, and change nothing."
)


@topics.command("suggest")
@click.argument("name")
@click.argument("description")
@with_beat_options
@click.option("--limit", type=click.IntRange(1, 100), default=10, show_default=True)
@json_option
@with_model_settings
def print_suggestions(limit: int, as_json: bool, settings: Settings, **fields: Any) -> None:
    """List stored articles to accept or reject for a topic that you describe."""
    from newsprism.usecases.curation.beats import Beat, suggest_articles

    with _open_wiring(settings) as wiring:
        views = suggest_articles(wiring.curator, wiring.embed, Beat(**fields), limit)
    if as_json:
        return print_json([view.article for view in views])
    _print_articles(views)


@topics.command("define")
@click.argument("name")
@click.argument("description")
@with_beat_options
@dry_run_option
@with_model_settings
def define_topic(settings: Settings, dry_run: bool, **fields: Any) -> None:
    """Create a known topic from a description, and apply it to the stored articles.

    On a terminal, and without --accept or --reject, it first asks about 20 articles.
    """
    from newsprism.usecases.curation import beats

    beat = beats.Beat(**fields)
    with _open_wiring(settings) as wiring:
        if sys.stdin.isatty() and not (dry_run or beat.accepted or beat.rejected):
            beat = _prompt_for_answers(wiring, beat)
        _save_definition(wiring, beat, dry_run)


@topics.command("redefine")
@click.argument("topic")
@click.option("--name", help="Its new name.")
@click.option("--description", help="Its new description.")
@with_beat_options
@dry_run_option
@with_model_settings
def redefine_topic(settings: Settings, topic: str, dry_run: bool, **changes: Any) -> None:
    """Change a topic's saved definition, and label the stored articles again.

    Answers are added to the saved ones. An empty --must or --must-not removes that query.
    """
    from newsprism.usecases.curation.beats import get_definition

    with _open_wiring(settings) as wiring:
        _save_definition(wiring, get_definition(wiring.curator, topic, **changes), dry_run)


def _save_definition(wiring: Wiring, beat: Beat, dry_run: bool) -> None:
    from newsprism.usecases.curation import beats

    if not dry_run:
        return _print_decision(wiring, beats.define_topic(wiring.curator, wiring.embed, beat))
    preview = beats.preview_topic(wiring.curator, wiring.embed, beat, limit=0)
    counts = f"{preview.match_count:,} of {preview.sample_size:,}"
    click.echo(f"{beat.name}: {beat.description}\n{counts} sampled articles match.", err=True)
    _print_articles(preview.examples)


def _print_articles(views: list[ArticleView]) -> None:
    rows = [(view.article.id, view.article.source, view.headline) for view in views]
    print_table(["id", "source", "headline"], rows)


def _prompt_for_answers(wiring: Wiring, beat: Beat) -> Beat:
    from newsprism.usecases.curation.beats import suggest_articles

    click.echo(f"Do these belong to {beat.name}?", err=True)
    for _ in range(ROUND_COUNT):
        for view in suggest_articles(wiring.curator, wiring.embed, beat, QUESTIONS_PER_ROUND):
            if click.confirm(f"  {view.english or view.headline}", default=None, err=True):
                beat = replace(beat, accepted=(*beat.accepted, view.article.key))
            else:
                beat = replace(beat, rejected=(*beat.rejected, view.article.key))
    return beat


@contextmanager
def _open_wiring(settings: Settings) -> Iterator[Wiring]:
    with Wiring(settings) as wiring:
        wiring.adopt_stored_encoder()
        yield wiring


def _apply_action(action: Action, settings: Settings, **fields: Any) -> None:
    with _open_wiring(settings) as wiring:
        _print_decision(wiring, wiring.curator.apply_action(action, **fields))


def _print_decision(wiring: Wiring, decision: Decision) -> None:
    """Print the description of `decision`, and its topic unless its subject is an article."""
    from newsprism.storage.queries.topics import get_topic

    click.echo(f"Decision {decision.number}: {decision.description}.", err=True)
    with wiring.open_reader() as reader, suppress(NotFound):
        print_topics([get_topic(reader, decision.subject)])


COMMANDS: list[click.Command] = []  # All of these belong to the group `topics`.

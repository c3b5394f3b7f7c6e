"""The subcommands of `watches` that suggest aliases and ask about matches."""

import click

from newsprism.app.options import with_settings
from newsprism.app.printing import json_option, print_json
from newsprism.app.wiring import Wiring
from newsprism.rendering.terminal import print_table
from newsprism.settings import EncoderSettings, Settings, StorageSettings


@click.command("aliases")
@click.argument("watch")
@json_option
@with_settings(StorageSettings, EncoderSettings)
def print_aliases(watch: str, as_json: bool, settings: Settings) -> None:
    """Suggest aliases for a watch, to be given to `watches change --alias`."""
    from newsprism.usecases.watch_setup import suggest_aliases

    with Wiring(settings) as wiring, wiring.open_reader() as reader:
        suggestions = suggest_aliases(reader, watch)
    rows = [(item.text, item.kind, item.added_articles) for item in suggestions]
    print_json(suggestions) if as_json else print_table(["alias", "kind", "adds"], rows)


@click.command("teach")
@click.argument("watch")
@click.option("--questions", "count", type=click.IntRange(1, 50), default=6, show_default=True)
@with_settings(StorageSettings, EncoderSettings)
def teach_watch(watch: str, count: int, settings: Settings) -> None:
    """Answer whether a few matches are relevant. The watch excludes those like the others."""
    with Wiring(settings) as wiring:
        ask_questions(wiring, watch, count)


def ask_questions(wiring: Wiring, id_or_name: str, count: int) -> None:
    """Prompt for verdicts on `count` matches of a watch, store them, and print their effect."""
    from newsprism.storage.queries.articles import count_articles
    from newsprism.storage.queries.filter import Filter
    from newsprism.text.single_line import to_single_line
    from newsprism.usecases.reviews import answer_questions
    from newsprism.usecases.watch_setup import list_questions

    with wiring.open_reader() as reader:
        questions = list_questions(reader, id_or_name, count)
    if not questions:
        return click.echo("No stored match is left to ask about.", err=True)
    keys: dict[bool, list[str]] = {True: [], False: []}
    for view in questions:
        lines = dict.fromkeys(map(to_single_line, [view.headline, view.sentence or view.headline]))
        click.echo("\n" + "\n  ".join(lines), err=True)
        keys[click.confirm("Relevant?", default=None, err=True)].append(view.article.key)
    watch = answer_questions(wiring.state.database, id_or_name, keys[True], keys[False])
    with wiring.open_reader() as reader:
        kept, excluded = (
            count_articles(reader, Filter(queries=(f"{field}:{watch.id}",), copies=False))
            for field in ("watch", "irrelevant")
        )
    click.echo(f"\nThe watch keeps {kept:,} stored matches, and excludes {excluded:,}.", err=True)


COMMANDS: list[click.Command] = []  # `watches` registers this module's commands.

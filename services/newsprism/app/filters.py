"""The command-line options that select articles."""

import functools
from typing import Any

import click

from newsprism.app.options import Command
from newsprism.settings.intake import ZoneSettings

_REPEATABLE_OPTIONS = {
    "query": "Only articles that match this query. Repeat it to require several.",
    "topic": "Only this topic, by id or name.",
    "section": "Only this section, such as health or business.",
    "story": "Only this story, by id.",
    "language": "Only this language, such as fr.",
    "source": "Only this source.",
    "country": "Only sources of this country, such as FR.",
    "entity": "Only articles that name this entity, by id or any spelling.",
    "tone": "Only this tone towards the names given: negative, neutral or positive.",
}


def with_filter(command: Command) -> Command:
    """Add the filter options to `command`, and pass their values to it as `filter`.

    Apply it above `with_settings`. Dates are in the command's --timezone.
    """

    @functools.wraps(command)
    def run(**arguments: Any) -> Any:
        from newsprism.storage.queries.filter import Filter
        from newsprism.text.query.parser import parse_query

        names = *_REPEATABLE_OPTIONS, "since", "until", "copies"
        zone = ZoneSettings(timezone=arguments.get("timezone", "UTC")).zone()
        filter = Filter.parse(zone=zone, **{name: arguments.pop(name) for name in names})
        for query in filter.queries:
            parse_query(query)
        return command(filter=filter, **arguments)

    options = [
        click.option(
            f"--{name}",
            multiple=True,
            help=help_text if name == "query" else f"{help_text} Repeat it to allow several.",
        )
        for name, help_text in _REPEATABLE_OPTIONS.items()
    ]
    options += [
        click.option("--since", metavar="DATE", help="Only from this date or time."),
        click.option("--until", metavar="DATE", help="Only before this date or time."),
        click.option("--copies/--no-copies", default=True, help="Include or exclude copies."),
    ]
    decorated: Command = run
    for option in reversed(options):
        decorated = option(decorated)
    return decorated

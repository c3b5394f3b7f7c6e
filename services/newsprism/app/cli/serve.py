"""`serve`, and `schema`, which describes its topics."""

import json
from pathlib import Path

import click

from newsprism.app.cli.run import STAGE_SETTINGS
from newsprism.app.options import with_settings
from newsprism.errors import NewsprismError
from newsprism.settings import CurationSettings, KafkaSettings, Settings
from newsprism.settings.intake import FieldSettings

STAGES = ("embedder", "gate", "classifier", "translator", "clusterer", "tracker")


@click.command()
@click.argument("stages", nargs=-1, required=True, type=click.Choice([*STAGES, "all"]))
@with_settings(KafkaSettings, *STAGE_SETTINGS, FieldSettings, CurationSettings)
def serve(stages: tuple[str, ...], settings: Settings) -> None:
    """Run stages as Kafka services, until stopped.

    Missing topics are created. Without --state or --database-url, state is kept in ./state.
    SIGTERM and Ctrl-C finish the batch in progress first.
    """
    from newsprism.app.runners.kafka.serve import serve_stages

    serve_stages(STAGES if "all" in stages else stages, settings)


@click.command()
@click.argument("name", default="asyncapi")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write all the documents to this directory instead.",
)
def schema(name: str, out: Path | None) -> None:
    """Print the AsyncAPI document, or the JSON Schema of the public topic NAME."""
    from newsprism.app.runners.kafka.channels import create_channels
    from newsprism.app.runners.kafka.contract import build_schema_documents
    from newsprism.core.output_files import open_output

    documents = build_schema_documents(create_channels(""))
    texts = {key: json.dumps(document, indent=2) for key, document in documents.items()}
    if name not in texts:
        raise NewsprismError(f"unknown schema {name!r}; expected one of {', '.join(texts)}")
    if out is None:
        click.echo(texts[name])
        return
    out.mkdir(parents=True, exist_ok=True)
    for key, text in texts.items():
        with open_output(out / f"{key}.json") as file:
            file.write(f"{text}\n".encode())


COMMANDS = [serve, schema]

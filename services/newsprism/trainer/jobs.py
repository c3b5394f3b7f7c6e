"""The Python API of the commands `train`, `learn` and `evaluate`."""

from functools import cache
from pathlib import Path

from newsprism.encoding import load_encoder
from newsprism.encoding.base import Encoder
from newsprism.errors import NewsprismError
from newsprism.models import ModelRepository, apply_model_defaults
from newsprism.models.summary import INDEX_FILE, Summary, read_index
from newsprism.settings import Settings
from newsprism.trainer.evaluation import Evaluation, score_model
from newsprism.trainer.examples import (
    DEFAULT_PROGRESS,
    Files,
    ProgressListener,
    embed_examples,
    normalize_labels,
    read_keywords,
    read_labelled_articles,
)
from newsprism.trainer.learning import learn_examples
from newsprism.trainer.recipe import Recipe
from newsprism.trainer.retraining import Retrainer
from newsprism.trainer.starter import open_models
from newsprism.trainer.training import add_topic_metadata, collect_topics, fit_model

DEFAULT_SETTINGS, DEFAULT_RECIPE = Settings(), Recipe()


def train(
    files: Files,
    out: Path | str,
    settings: Settings = DEFAULT_SETTINGS,
    recipe: Recipe = DEFAULT_RECIPE,
    progress: ProgressListener = DEFAULT_PROGRESS,
) -> Summary:
    """Train a model on `files`, and store it as the next version in the directory `out`."""
    rows = read_labelled_articles(files, settings, progress)
    collect_topics([row.labels for row in rows], ())  # Fail before loading the encoder.
    _create_output_directory(Path(out))
    encoder = load_encoder(settings)
    _check_encoder(Path(out), encoder)
    model = fit_model(embed_examples(rows, encoder, settings, progress), encoder, settings, recipe)
    return ModelRepository(out).add(add_topic_metadata(model, files))


def learn(
    files: Files,
    settings: Settings,
    *,
    force: bool = False,
    progress: ProgressListener = DEFAULT_PROGRESS,
) -> Summary:
    """Add the examples and keywords of `files` to `settings.model`, as a new version."""
    settings = apply_model_defaults(settings)
    rows = read_labelled_articles(files, settings, progress)
    get_encoder = cache(lambda: load_encoder(settings))
    models = open_models(settings, get_encoder)
    models.get_writable_directory()  # Fail before embedding.
    examples = embed_examples(rows, get_encoder(), settings, progress)
    return learn_examples(models, examples, keywords=read_keywords(files), force=force)


def evaluate(
    files: Files,
    settings: Settings = DEFAULT_SETTINGS,
    *,
    leave_out: bool = False,
    runs: int = 0,
    training: Files = (),
    progress: ProgressListener = DEFAULT_PROGRESS,
) -> Evaluation:
    """Score `settings.model` on `files`.

    `leave_out` and `runs` retrain it on the `training` files, or else on its exemplars.
    """
    settings = apply_model_defaults(settings)
    rows = read_labelled_articles(files, settings, progress)
    training_rows = read_labelled_articles(training, settings, progress) if training else []
    encoder = load_encoder(settings)
    model = open_models(settings, lambda: encoder).load_current()
    test = normalize_labels(embed_examples(rows, encoder, settings, progress), model.topics)
    evaluation = score_model(model, test, settings)
    if leave_out or runs:
        examples = embed_examples(training_rows, encoder, settings, progress)
        exemplars = zip(model.exemplars.examples, model.exemplars.background, strict=True)
        examples = examples or [example for example, background in exemplars if not background]
        retrainer = Retrainer(model, normalize_labels(examples, model.topics), encoder, settings)
        evaluation.retrained_on = len(examples)
        evaluation.gate.left_out = retrainer.leave_topics_out(test) if leave_out else None
        evaluation.runs = retrainer.repeat_training(test, runs) if runs else None
    return evaluation


def _create_output_directory(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in directory.iterdir() if not path.name.startswith(".")}
    if names - {"versions"} and INDEX_FILE not in names:
        raise NewsprismError(
            f"{directory} contains other files; --out must be an empty or a model directory"
        )


def _check_encoder(directory: Path, encoder: Encoder) -> None:
    """Raise if `directory` uses another encoder: running services reload only the model."""
    if (directory / INDEX_FILE).exists():
        oldest = read_index(directory).versions[0]
        if oldest.fingerprint != encoder.profile.fingerprint:
            raise NewsprismError(
                f"the model in {directory} uses the encoder {oldest.encoder}; "
                "pass it as --encoder, or set --out to a new directory"
            )

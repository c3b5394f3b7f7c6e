"""The audit entry point: read the articles, run a method and rank its issues."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from newsprism.auditor import dominance, names, predictions
from newsprism.auditor.dataset import Dataset
from newsprism.auditor.findings import Findings
from newsprism.core.events import Article, Embedded
from newsprism.encoding import load_encoder
from newsprism.encoding.articles import embed_articles, stack_vectors
from newsprism.encoding.base import Encoder
from newsprism.errors import NewsprismError
from newsprism.intake import Rejected, read_articles
from newsprism.intake.rows import parse_rows
from newsprism.settings import Settings

Method = Literal["predictions", "map", "names"]
Source = str | Path | Mapping[str, Any]

BATCH_SIZE = 256  # articles per `on_progress` call
DEFAULT_MIN_SCORE = {"predictions": 0.5, "map": 0.0, "names": 0.0}


def audit(
    sources: Source | Iterable[Source],
    settings: Settings | None = None,
    *,
    method: Method = "predictions",
    min_score: float | None = None,
    encoder: Encoder | None = None,
    on_progress: Callable[[int], None] = lambda articles: None,
) -> Findings:
    """Find wrong and missing labels in `sources`, which are file paths or record dictionaries.

    `on_progress` is called with the size of each batch of articles that has been embedded.
    """
    if method not in get_args(Method):
        raise NewsprismError(f"method {method!r} is not one of {', '.join(get_args(Method))}")
    settings = settings or Settings()
    source_list = [sources] if isinstance(sources, str | Path | Mapping) else list(sources)
    input_paths = [str(source) for source in source_list if isinstance(source, str | Path)]
    records = [source for source in source_list if not isinstance(source, str | Path)]
    dataset, skipped = _read_dataset(input_paths, records, settings)
    if method == "map":
        issues, vectors = dominance.find_issues(dataset)
    else:
        encoder = encoder or load_encoder(settings)
        items = _embed_in_batches(dataset.articles, encoder, settings, on_progress)
        vectors = stack_vectors(items)
        if method == "names":
            issues = names.find_issues(dataset, vectors, encoder)
        else:
            issues = predictions.find_issues(dataset, items)
            is_rare = predictions.find_rare_topics(dataset.indicators)
            if rare_topics := dataset.get_topic_names(is_rare):
                skipped.insert(0, f"topics with too few examples: {', '.join(rare_topics)}")
    threshold = DEFAULT_MIN_SCORE[method] if min_score is None else min_score
    issues = [issue for issue in issues if issue.score >= threshold]
    issues.sort(key=lambda issue: (-issue.score, issue.row))
    return Findings(input_paths, method, dataset, issues, vectors, skipped)


def _read_dataset(
    paths: list[str], records: Iterable[object], settings: Settings
) -> tuple[Dataset, list[str]]:
    """Return the dataset of labelled articles, and messages that describe the skipped records."""
    rows = ((str(number), record) for number, record in enumerate(records, 1))
    items = [*read_articles(paths, settings), *parse_rows("record", rows, settings)]
    for item in items:
        if isinstance(item, Rejected) and item.is_whole_input:
            raise NewsprismError(str(item))
    articles = [item for item in items if isinstance(item, Article)]
    skipped = [str(item) for item in items if isinstance(item, Rejected)]
    if not articles:
        cause = f"; {skipped[0]}" if skipped else ""
        raise NewsprismError(f"the input has no articles to audit{cause}")
    dataset = Dataset.from_articles(articles, settings)
    if unlabelled_count := len(articles) - len(dataset.articles):
        skipped.insert(0, f"articles with no labels field: {unlabelled_count:,}")
    return dataset, skipped


def _embed_in_batches(
    articles: list[Article],
    encoder: Encoder,
    settings: Settings,
    on_progress: Callable[[int], None],
) -> list[Embedded]:
    items = []
    for start in range(0, len(articles), BATCH_SIZE):
        items += embed_articles(articles[start : start + BATCH_SIZE], encoder, settings)
        on_progress(len(items) - start)
    return items

"""The background corpus: model-written news on many subjects, used as negative examples.

A model takes the subjects outside its own topics as negatives, so that a model of COVID-19 rejects
articles on Ebola.
"""

import tomllib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from newsprism.core.arrays import Floats, normalize_vectors
from newsprism.core.events import SECTION_IDS, Embedded, compute_digest
from newsprism.encoding.articles import stack_vectors
from newsprism.encoding.base import Encoder
from newsprism.intake import parse_article
from newsprism.models.exemplars import Example, build_target_matrix
from newsprism.models.gate import HEADLINE_LENGTH, get_text_length
from newsprism.models.scorers import Projection
from newsprism.models.sections import SectionClassifier
from newsprism.models.serialization import load_struct, save_struct
from newsprism.settings import PassageSettings
from newsprism.trainer.corpus import BACKGROUND_PATH, GENERAL_PATH, compute_corpus_digest
from newsprism.trainer.examples import LabelledArticle, embed_examples, read_topics
from newsprism.trainer.least_squares import append_intercept, compute_held_out_cosines, fit_ridge
from newsprism.trainer.training_set import TrainingSet

# These four were tuned by inspecting the covered subjects of four training sets and the starters.
MIN_VOTE_RATIO = 0.4  # A subject is covered with this fraction of the top subject's votes.
MAX_BROAD_VOTE_FRACTION = 0.35  # A topic is broad if its top subject has less of all votes.
MIN_BROAD_VOTES = 15  # With fewer votes, a flat distribution can arise by chance.
MIN_BROAD_SIMILARITY = 0.6  # of a subject that a broad topic covers, relative to the nearest one

SECTION_PENALTY = 2.0
SECTION_LOGIT_SCALE = 10.5  # converts ridge scores to logits; tuned on a third of mixed-wire


def load_background(encoder: Encoder, cache_directory: Path) -> list[Example]:
    """Return the embedded corpus, which is cached per encoder.

    An example's label is its section, and its `source` is its subject. The examples of the
    `general` starter are included, each under the nearest subject of its section.
    """
    key = compute_digest(compute_corpus_digest(), encoder.profile.fingerprint)
    path = cache_directory / "starters" / f"background-{key}"
    if not path.exists():
        examples = embed_examples(_read_corpus(), encoder, PassageSettings())
        general = embed_examples(read_topics(GENERAL_PATH), encoder, PassageSettings())
        path.parent.mkdir(parents=True, exist_ok=True)
        save_struct(examples + _assign_subjects(general, examples, encoder.profile.centre), path)
    return load_struct(path, list[Example])


def fit_projection(background: Sequence[Example], centre: Floats) -> Projection:
    """Fit the length axis as the difference of means of long and short texts on equal subjects."""
    vectors = stack_vectors([example.item for example in background])
    is_long = np.array([get_text_length(example.item) > HEADLINE_LENGTH for example in background])
    difference = vectors[is_long].mean(axis=0) - vectors[~is_long].mean(axis=0)
    return Projection(centre, normalize_vectors(difference))


def fit_section_classifier(encoder: Encoder, cache_directory: Path) -> SectionClassifier:
    """Fit a ridge regression from the corpus's vectors to its sections."""
    background = load_background(encoder, cache_directory)
    projection = fit_projection(background, encoder.profile.centre)
    features = append_intercept(projection.transform([example.item for example in background]))
    targets = build_target_matrix([example.labels for example in background], SECTION_IDS)
    weights = fit_ridge(features, targets, None, SECTION_PENALTY)
    return SectionClassifier(projection, SECTION_LOGIT_SCALE * weights)


def find_on_topic_rows(
    background: TrainingSet, data: TrainingSet, topic_columns: Sequence[int]
) -> NDArray[np.bool_]:
    """Return a mask of the `background` rows that must not be negatives for the topics of `data`.

    Only the topics in `topic_columns` can cover a whole subject.
    """
    if not len(background):
        return np.zeros(0, bool)
    passages = {item.embedding.passage for item in data.items}
    mask = np.array([item.embedding.passage in passages for item in background.items])
    mask |= _find_covered_subject_rows(background, data, topic_columns)
    mask |= _find_central_rows(background, data)
    return mask


def _find_covered_subject_rows(
    background: TrainingSet, data: TrainingSet, topic_columns: Sequence[int]
) -> NDArray[np.bool_]:
    """Return a mask of the `background` rows whose subject one of `topic_columns` covers.

    Each example votes for its nearest subject, and its topic covers the top subjects. A broad
    topic, whose vote distribution is flat, also covers all subjects that are similar to it.
    """
    sources = [item.article.source or "" for item in background.items]
    subjects, row_subjects = np.unique(sources, return_inverse=True)
    membership = np.eye(len(subjects), dtype=np.float32)[row_subjects]
    means = membership.T @ background.vectors / membership.sum(axis=0)[:, None]
    nearest_subjects = (data.vectors @ normalize_vectors(means).T).argmax(axis=1)
    targets, is_covered = data.user_targets, np.zeros(len(subjects), bool)
    for column in topic_columns:
        votes = np.bincount(nearest_subjects, targets[:, column], len(subjects))
        is_covered |= votes >= MIN_VOTE_RATIO * votes.max()
        if votes.sum() >= MIN_BROAD_VOTES and votes.max() < MAX_BROAD_VOTE_FRACTION * votes.sum():
            similarity = means @ (targets[:, column] @ data.vectors)
            is_covered |= similarity >= MIN_BROAD_SIMILARITY * similarity.max()
    mask: NDArray[np.bool_] = is_covered[row_subjects]
    return mask


def _find_central_rows(background: TrainingSet, data: TrainingSet) -> NDArray[np.bool_]:
    """Return a mask of the rows closer to a topic's centroid than its average example is."""
    counts = data.user_targets.sum(axis=0)
    sums: Floats = data.vectors.T @ data.user_targets
    cosine_sums = (compute_held_out_cosines(sums, data) * data.user_targets).sum(axis=0)
    mean_cosines = np.where(counts > 1, np.maximum(cosine_sums / np.maximum(counts, 1), 0.3), 0.6)
    cosines = background.vectors @ normalize_vectors(sums.T).T
    return np.asarray((cosines > mean_cosines).any(axis=1))


def _read_corpus() -> list[LabelledArticle]:
    return [
        LabelledArticle(parse_article({"body": text, "source": subject}, 0.0), (section,))
        for section, subjects in tomllib.loads(BACKGROUND_PATH.read_text("utf-8")).items()
        for subject, texts in subjects.items()
        for text in texts.splitlines()
    ]


def _assign_subjects(
    examples: list[Example], references: list[Example], centre: Floats
) -> list[Example]:
    """Return `examples`, each with the subject of the nearest of `references` in its section."""
    vectors, reference_vectors = (
        normalize_vectors(stack_vectors([example.item for example in group]) - centre)
        for group in (examples, references)
    )
    sections = ([example.labels[0] for example in group] for group in (examples, references))
    cosines = np.where(np.equal.outer(*sections), vectors @ reference_vectors.T, -1)
    assigned = []
    for example, nearest in zip(examples, cosines.argmax(axis=1).tolist(), strict=True):
        article = replace(example.item.article, source=references[nearest].item.article.source)
        assigned.append(Example(Embedded(article, example.item.embedding), example.labels))
    return assigned

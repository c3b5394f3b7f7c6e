"""Applies curation decisions to the model repository that the running services read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from newsprism.core.events import Embedded, Relabeling, TopicLabel
from newsprism.core.events.articles import MAX_KNOWN_NOVELTY
from newsprism.encoding.base import Encoder
from newsprism.errors import BadRecord, NewsprismError, Unavailable
from newsprism.models import ModelRepository
from newsprism.models.beat import BeatClassifier
from newsprism.models.prepared import Coordinator
from newsprism.settings import Settings
from newsprism.trainer import decisions
from newsprism.trainer.starter import get_known_topics
from newsprism.usecases.curation.model_updater import Scorer


class RepositoryModelUpdater:
    """Implements curation's `ModelUpdater`. The model and scikit-learn are loaded on first use."""

    def __init__(
        self,
        get_models: Callable[[], ModelRepository],
        get_encoder: Callable[[], Encoder],
        settings: Settings,
    ) -> None:
        self._get_models, self._get_encoder, self._settings = get_models, get_encoder, settings

    def get_known_topics(self) -> dict[str, str]:
        return get_known_topics(self._settings)

    @contextmanager
    def prepare(self, coordinator: Coordinator) -> Iterator["RepositoryModelUpdater"]:
        with ExitStack() as stack:
            with self._open_for_update(None) as models:
                view = stack.enter_context(models.prepare(coordinator))
            yield RepositoryModelUpdater(lambda: view, self._get_encoder, self._settings)

    def label_articles(self, items: Sequence[Embedded]) -> list[Relabeling]:
        model = self._get_models().load_current()
        novelties = model.compute_novelty(items, self._settings.strictness).round(3).tolist()
        labels = model.predict_labels(items, self._settings.device)
        return [
            Relabeling(item.article.key, item.article.revision, "new", novelty, [])
            if novelty > MAX_KNOWN_NOVELTY
            else Relabeling(item.article.key, item.article.revision, "known", novelty, topics)
            for item, novelty, topics in zip(items, novelties, labels, strict=True)
        ]

    def teach(
        self, items: Sequence[Embedded], topic: str | None, decision: str, labelled_by: str | None
    ) -> TopicLabel | None:
        force = self._settings.force
        with self._open_for_update(labelled_by) as models:
            summary = decisions.teach_examples(models, items, topic, decision, force=force)
        return summary.create_label(summary.find_topic(topic) or topic, 1.0) if topic else None

    def rename(self, topic: str, name: str, decision: str, labelled_by: str | None) -> None:
        with self._open_for_update(labelled_by) as models:
            decisions.rename_topic(models, topic, name, decision)

    def retire(self, topic: str, decision: str, labelled_by: str | None) -> None:
        with self._open_for_update(labelled_by) as models:
            decisions.retire_topic(models, topic, decision)

    def undo(self, decision: str, labelled_by: str | None) -> None:
        with self._open_for_update(labelled_by) as models:
            decisions.undo_decision(models, decision)

    def get_beat(self, topic: str) -> BeatClassifier | None:
        beats = self._get_models().load_current().beats
        return next((beat for beat in beats if beat.name == topic), None)

    def fit_beat(
        self,
        name: str,
        description: str,
        accepted: Sequence[Embedded],
        rejected: Sequence[Embedded],
        stream: Sequence[Embedded],
    ) -> Scorer:
        from newsprism.trainer.beats import BeatDraft, fit_beat

        draft = BeatDraft(name, description, accepted, rejected)
        return fit_beat(draft, stream, self._get_encoder(), self._settings).predict_probabilities

    def add_beat(
        self,
        name: str,
        description: str,
        accepted: Sequence[Embedded],
        rejected: Sequence[Embedded],
        stream: Sequence[Embedded],
        must: str | None,
        must_not: str | None,
        decision: str,
        labelled_by: str | None,
        topic: str | None = None,
    ) -> tuple[TopicLabel, Scorer]:
        from newsprism.trainer.beats import BeatDraft, fit_beat

        draft = BeatDraft(name, description, accepted, rejected, must, must_not)
        with self._open_for_update(labelled_by) as models:
            beat = fit_beat(draft, stream, self._get_encoder(), self._settings)
            if topic:
                summary = decisions.replace_beat(models, topic, beat, decision)
            else:
                summary = decisions.add_beat(models, beat, decision)
        return summary.create_label(topic or beat.name, 1.0), beat.predict_probabilities

    @contextmanager
    def _open_for_update(self, labelled_by: str | None) -> Iterator[ModelRepository]:
        """Yield the repository. Errors become `BadRecord`, so that only the command fails."""
        try:
            models = self._get_models()
            # Omitting --model would update a copy of the starter that no service reads.
            is_default = self._settings.model == Settings().model
            if is_default and labelled_by and not models.recognizes_version(labelled_by):
                raise NewsprismError(
                    "these articles were labelled by another model: pass the same --model "
                    "and --encoder as the run or the services"
                )
            yield models
        except (BadRecord, Unavailable):
            raise
        except NewsprismError as error:
            raise BadRecord(str(error)) from error

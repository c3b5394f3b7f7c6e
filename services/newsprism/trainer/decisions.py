"""User decisions about known topics. Each creates one model version, and each can be undone.

Decisions are idempotent: an id that is already in `Model.history` changes nothing, so a command may
be delivered twice. `trainer.learning` is imported on demand, because it loads scikit-learn.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from newsprism.core.events import Embedded, compute_digest
from newsprism.errors import NewsprismError
from newsprism.models import Example, ModelRepository
from newsprism.models.beat import BeatClassifier
from newsprism.models.history import (
    BeatAdded,
    Change,
    Renamed,
    Retired,
    Taught,
    list_beats,
    list_taught_examples,
)
from newsprism.models.model import Model
from newsprism.models.summary import Summary


def teach_examples(
    models: ModelRepository,
    items: Sequence[Embedded],
    topic: str | None,
    decision_id: str,
    *,
    force: bool = False,
) -> Summary:
    """Learn `items` as examples of `topic`, or as negatives if it is None.

    `topic` is an id, a display name or the name of a new topic. A later decision on an article
    overrides an earlier one.
    """
    from newsprism.trainer.learning import update_model

    def transform(model: Model) -> Model:
        summary = model.summary
        labels = () if topic is None else (summary.find_topic(topic) or _validate_name(topic),)
        if set(labels) & set(summary.retired):
            raise NewsprismError(f"the topic {topic} is retired; undo its retirement first")
        examples = [Example(item, labels).strip_unused_fields() for item in items]
        updated = update_model(model, examples, force=force)
        description = updated.summary.change if updated is not model else "confirmed known examples"
        summary = replace(updated.summary, base=summary.base or summary.version)
        history = [*model.history, Taught(decision_id, examples)]
        return _set_history(replace(updated, summary=summary), history, description)

    return _apply_once(models, decision_id, transform)


def rename_topic(models: ModelRepository, topic: str, name: str, decision_id: str) -> Summary:
    """Set the display name of `topic` to `name`. Its id is unchanged."""

    def transform(model: Model) -> Model:
        id = _get_topic_id(model.summary, topic)
        if model.summary.find_topic(name) not in (None, id):
            raise NewsprismError(f"another known topic is named {name}")
        history = [*model.history, Renamed(decision_id, id, _validate_name(name))]
        return _set_history(model, history, f"renamed {id}")

    return _apply_once(models, decision_id, transform)


def retire_topic(models: ModelRepository, topic: str, decision_id: str) -> Summary:
    """Stop assigning `topic`. Articles for which it is the best topic are then routed as new."""

    def transform(model: Model) -> Model:
        id = _get_topic_id(model.summary, topic)
        if [*model.summary.known_topics] == [id]:
            raise NewsprismError(f"{topic} is the model's last topic, and cannot be retired")
        return _set_history(model, [*model.history, Retired(decision_id, id)], f"retired {id}")

    return _apply_once(models, decision_id, transform)


def add_beat(models: ModelRepository, beat: BeatClassifier, decision_id: str) -> Summary:
    """Add `beat` as a known topic whose id is its name."""

    def transform(model: Model) -> Model:
        if model.summary.find_topic(beat.name):
            raise NewsprismError(f"a known topic named {beat.name} already exists")
        if beat.fingerprint != model.summary.fingerprint:
            raise NewsprismError("the beat and the model were trained with different encoders")
        history = [*model.history, BeatAdded(decision_id, beat)]
        return _set_history(model, history, f"added the beat {beat.name}")

    return _apply_once(models, decision_id, transform)


def replace_beat(
    models: ModelRepository, topic: str, beat: BeatClassifier, decision_id: str
) -> Summary:
    """Give the beat with the id `topic` the classifier and the display name of `beat`."""

    def transform(model: Model) -> Model:
        if all(old.name != topic for old in model.beats):
            raise NewsprismError(f"the model has no beat with the id {topic}")
        if model.summary.find_topic(beat.name) not in (None, topic):
            raise NewsprismError(f"another known topic is named {beat.name}")
        history = [*model.history, BeatAdded(decision_id, replace(beat, name=topic))]
        if beat.name != model.summary.get_topic_name(topic):
            history.append(Renamed(decision_id, topic, beat.name))
        return _set_history(model, history, f"redefined the beat {topic}")

    return _apply_once(models, decision_id, transform)


def undo_decision(models: ModelRepository, decision_id: str) -> Summary:
    """Revert one decision and keep all others. An unknown `decision_id` changes nothing.

    Taught examples are reverted by replaying all other examples on `Summary.base` in one update.
    """
    from newsprism.trainer.learning import update_model

    def transform(model: Model) -> Model:
        undone = next((change for change in model.history if change.decision == decision_id), None)
        if undone is None:
            return model
        history = [change for change in model.history if change.decision != decision_id]
        if isinstance(undone, Taught) and (base := model.summary.base):
            examples = list_taught_examples(history)
            latest = {example.item.embedding.passage: example for example in examples}
            replayed = update_model(models.load_version(base), [*latest.values()], force=True)
            summary = replace(replayed.summary, version=model.summary.version, base=base)
            model = replace(replayed, summary=summary, keywords=model.keywords)
        return _set_history(model, history, "undid a decision")

    return models.update(transform)


def _apply_once(
    models: ModelRepository, decision_id: str, transform: Callable[[Model], Model]
) -> Summary:
    def transform_unless_applied(model: Model) -> Model:
        is_applied = any(change.decision == decision_id for change in model.history)
        return model if is_applied else transform(model)

    return models.update(transform_unless_applied)


def _set_history(model: Model, history: list[Change], description: str) -> Model:
    """Return the next version of `model`, with `history` and a summary derived from it."""
    summary = replace(
        model.summary,
        version=compute_digest(model.summary.version, [change.decision for change in history]),
        created_at=datetime.now(UTC).replace(microsecond=0),
        change=description,
        beats=[beat.name for beat in list_beats(history)],
        renamed={change.topic: change.name for change in history if isinstance(change, Renamed)},
        retired=[change.topic for change in history if isinstance(change, Retired)],
    )
    return replace(model, summary=summary, history=history)


def _get_topic_id(summary: Summary, topic: str) -> str:
    if (id := summary.find_topic(topic)) is None:
        raise NewsprismError(f"the model has no topic named {topic}")
    return id


def _validate_name(name: str) -> str:
    if not name.strip():
        raise NewsprismError("a topic name must not be blank")
    return " ".join(name.split())

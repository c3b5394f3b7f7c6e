import numpy as np
import pytest
from scipy.optimize import check_grad

from newsprism.auditor import audit, predictions
from newsprism.auditor.candidates import CandidateLabels
from newsprism.auditor.noise_model import NoiseModel
from newsprism.auditor.som import assign_cells
from newsprism.errors import NewsprismError


@pytest.fixture
def get_suggestions(settings, encoder):
    def get_suggestions(records, **options):
        findings = audit(records, settings, encoder=encoder, **options)
        return {suggestion.id: suggestion.suggested for suggestion in findings.suggestions}

    return get_suggestions


def test_clean_labels_get_no_suggestions(records, get_suggestions):
    assert get_suggestions(records) == {}


def test_wrong_and_missing_labels_are_ranked_with_reasons(records, settings, encoder):
    records[0]["labels"], records[20]["labels"] = ["economy"], []
    suggestions = audit(records, settings, encoder=encoder).suggestions
    assert {s.id: (s.labels, s.suggested, s.reason.partition(";")[0]) for s in suggestions} == {
        "a0": (["economy"], ["sport"], "reads like sport rather than economy"),
        "a20": ([], ["weather"], "reads like weather"),
    }
    assert 1 >= suggestions[0].score >= suggestions[1].score >= 0.5


def test_systematic_confusion_between_two_topics_is_detected(records, get_suggestions):
    for index in (0, 5, 10, 15):
        records[index]["labels"] = ["weather"]
    assert get_suggestions(records) == {f"a{index}": ["sport"] for index in (0, 5, 10, 15)}


def test_a_dropped_second_label_is_added_after_the_first(records, get_suggestions):
    for record in records[1:16]:
        record["labels"].append("games")
    records[0]["labels"] = ["Sport"]
    assert get_suggestions(records) == {"a0": ["Sport", "games"]}


def test_articles_of_no_known_topic_stay_unlabelled(records, get_suggestions):
    for record in records[:16]:
        record["labels"] = []
    assert get_suggestions(records) == {}


def test_rare_topic_is_reported_and_not_audited(records, settings, encoder):
    records[0]["labels"] = ["economy"]
    findings = audit(records, settings, encoder=encoder, min_score=0)
    assert "a0" in {s.id for s in findings.suggestions}
    assert not any("space" in s.labels + s.suggested for s in findings.suggestions)
    assert findings.skipped == ["topics with too few examples: space"]


def test_duplicates_with_the_same_wrong_label_are_both_found(records, get_suggestions):
    records[0]["labels"] = ["economy"]
    records.append({**records[0], "id": "copy"})
    assert get_suggestions(records) == {"a0": ["sport"], "copy": ["sport"]}


def test_labels_that_the_text_cannot_predict_are_not_all_flagged(records, get_suggestions):
    for record, desk in zip(records, np.random.default_rng(0).integers(3, size=50), strict=True):
        record["labels"] = [f"desk {desk}"]
    assert len(get_suggestions(records)) <= 2


def test_large_file_is_audited_in_blocks(records, get_suggestions, monkeypatch):
    monkeypatch.setattr(predictions, "BLOCK_SIZE", 50)
    records += [{**r, "id": r["id"] + "b", "title": "Report: " + r["title"]} for r in records[:48]]
    records[0]["labels"], records[70]["labels"] = ["economy"], ["sport"]
    assert get_suggestions(records) == {"a0": ["sport"], "a20b": ["weather"]}


@pytest.mark.parametrize("method", ["predictions", "map"])
@pytest.mark.parametrize("rows", [slice(1), slice(6), slice(14, 18)])
def test_tiny_files_are_audited_without_suggestions(records, get_suggestions, method, rows):
    assert get_suggestions(records[rows], method=method) == {}


def test_articles_without_a_word_are_audited(get_suggestions):
    records = [{"title": "!" * n, "labels": "ab"[n % 2]} for n in range(1, 13)]
    assert get_suggestions(records) == {}
    with pytest.raises(NewsprismError, match="only numbers and stop words"):
        get_suggestions(records, method="map")


def test_a_dominant_topic_is_suggested_for_the_rest_of_its_cell(records, get_suggestions):
    records += [{**records[0], "id": f"copy{number}"} for number in range(6)]
    records[0]["labels"] = ["economy"]
    assert get_suggestions(records, method="map") == {"a0": ["sport"]}


def test_map_method_replaces_the_least_similar_label(records, get_suggestions):
    records += [{**records[0], "id": f"copy{n}", "labels": ["sport", "games"]} for n in range(6)]
    records[0]["labels"] = ["economy", "games"]
    assert get_suggestions(records, method="map")["a0"] == ["games", "sport"]


def test_som_preserves_cluster_structure():
    groups = np.repeat(np.arange(3), 50)
    points = np.eye(3)[groups] + np.random.default_rng(0).normal(0, 0.05, (150, 3))
    cells = np.column_stack(np.divmod(assign_cells(points, 8), 8))
    distances, same_group = np.abs(cells[:, None] - cells).sum(2), groups[:, None] == groups
    assert distances[~same_group].min() > 0
    assert distances[same_group].mean() < 0.6 * distances[~same_group].mean()


def test_names_method_requires_similarity_to_exactly_one_name(get_suggestions):
    records = [
        {"id": "kept", "title": "Climate change", "labels": "ClimateChange"},
        {"id": "moved", "title": "Football", "labels": "ClimateChange"},
        {"id": "neither", "title": "The queen opens a library", "labels": "Football"},
    ]
    assert get_suggestions(records, method="names") == {"moved": ["Football"], "neither": []}


def test_the_gradient_of_the_noise_model_agrees_with_its_loss():
    generator = np.random.default_rng(0)
    observed, scores = generator.random((40, 6)) < 0.25, generator.random((40, 6, 2))
    model = NoiseModel(CandidateLabels.from_scores(observed, scores.mean(2)), scores)
    point = generator.normal(model.prior_mean, 0.3)
    error = check_grad(
        lambda x: model.compute_objective(x)[0], lambda x: model.compute_objective(x)[1], point
    )
    assert error < 1e-3
    assert model.compute_posterior(point).sum(1) == pytest.approx(1)


@pytest.mark.parametrize("topics", [1, 4, 9])
def test_the_vectorised_candidates_agree_with_their_label_sets(topics):
    generator = np.random.default_rng(topics)
    observed, values = generator.random((30, topics)) < 0.3, generator.random((30, topics))
    candidates = CandidateLabels.from_scores(observed, values)
    count = len(candidates.flips)
    sets = np.array([[candidates.get_label_set(row, c) for c in range(count)] for row in range(30)])
    probabilities = generator.dirichlet(np.ones(count), 30)

    assert (sets[:, 0] == observed).all()
    assert (candidates.added == (sets & ~observed[:, None]).sum(2)).all()
    assert (candidates.removed == (~sets & observed[:, None]).sum(2)).all()
    assert np.allclose(candidates.sum_over_topics(values), (sets * values[:, None]).sum(2))
    assert np.allclose(
        candidates.compute_marginals(probabilities), (sets * probabilities[..., None]).sum(1)
    )
    frequent, indices = candidates.find_frequent_sets()
    matches = (sets[:, :, None] == frequent).all(3)
    assert (indices == np.where(matches.any(2), matches.argmax(2), len(frequent))).all()


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "no articles"),
        ([{"labels": "sport"}], "record 1: the record has no title"),
        ([{"title": "Rain", "desk": "weather"}], "--field labels=NAME"),
        ([{"title": "Rain", "labels": number} for number in range(1001)], "1,001 distinct"),
    ],
)
def test_invalid_input_raises_an_error_with_the_cause(records, message):
    with pytest.raises(NewsprismError, match=message):
        audit(records)

import numpy as np

from newsprism.trainer.evaluation import score_model
from newsprism.trainer.metrics import Predictions
from newsprism.trainer.report import render_html
from newsprism.trainer.retraining import Retrainer
from newsprism.trainer.training import fit_model
from tests.models.samples import TOPICS, get_small_model, load_examples, relabel


def test_second_topic_is_predicted_only_for_multi_label_models():
    probabilities = np.array([[0.6, 0.4, 0], [0.2, 0.8, 0]])
    targets = np.array([[1, 1, 0], [1, 0, 0]])
    single_label, multi_label = (
        Predictions.from_probabilities(probabilities, targets, exclusive)
        for exclusive in (True, False)
    )
    assert single_label.compute_metrics() == {"accuracy": 0.5, "macro_f1": 0.3333, "micro_f1": 0.4}
    assert multi_label.compute_metrics() == {
        "accuracy": 0.5,
        "macro_f1": 0.6667,
        "micro_f1": 0.6667,
    }


def test_a_single_topic_has_a_perfect_score():
    assert {
        *Predictions.from_probabilities(np.ones((3, 1)), np.ones((3, 1)), True)
        .compute_metrics()
        .values()
    } == {1}


def test_articles_of_other_topics_test_the_gate_and_not_the_classifier(encoder, settings):
    nato, migration = (
        load_examples(encoder, "NATO")[2:12],
        load_examples(encoder, "Migration")[2:12],
    )
    test = nato + migration[:8] + relabel(migration[8:], "NATO") + load_examples(encoder, "Drugs")
    evaluation = score_model(get_small_model(encoder), test, settings)
    assert evaluation.accuracy == 0.9 and evaluation.intervals["accuracy"][0] < 0.9
    assert evaluation.confusion == {
        "NATO": {"NATO": 10, "Migration": 2},
        "Migration": {"Migration": 8},
    }
    assert [(row.topic, row.precision) for row in evaluation.topics] == [
        ("Migration", 0.8),
        ("NATO", 1.0),
    ]
    assert (evaluation.gate.known, evaluation.gate.new) == (20, len(test) - 20)
    assert evaluation.gate.auroc > 0.95
    assert sum(row.articles for row in evaluation.languages) == 20
    assert sum(row.articles for row in evaluation.calibration) == 20


def test_test_set_without_known_topics_is_scored_and_rendered(encoder, settings):
    evaluation = score_model(get_small_model(encoder), load_examples(encoder, "Drugs"), settings)
    assert evaluation.accuracy is None and evaluation.gate.new_caught > 0.8
    assert "new caught" in render_html(evaluation)


def test_leave_one_topic_out_and_repeated_runs(encoder, settings):
    examples = load_examples(encoder, *TOPICS)
    retrainer = Retrainer(get_small_model(encoder), examples[::2], encoder, settings)
    left_out = retrainer.leave_topics_out(examples[1::2])
    assert tuple(score.topic for score in left_out.topics) == TOPICS
    assert left_out.mean.auroc > 0.9
    runs = retrainer.repeat_training(examples[1::2], 3)["accuracy"]
    assert len(runs.scores) == 3 and 0.8 < runs.interval[0] <= runs.mean <= runs.interval[1]


def test_report_escapes_labels(encoder, settings):
    label = '"><script>alert(1)</script>'
    examples = relabel(load_examples(encoder, "NATO"), label) + load_examples(encoder, "Migration")
    page = render_html(score_model(fit_model(examples, encoder, settings), examples, settings))
    assert "<script" not in page and "&lt;script&gt;" in page
    assert page.count("<svg") > 3 and "http://" not in page and "https://" not in page

"""Liveness, readiness, and the port that serves them."""

from types import SimpleNamespace

import pytest

from newsprism.app.runners.monitoring.endpoint import serve_metrics
from newsprism.app.runners.monitoring.stages import ProcessMetrics
from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from tests.harness.fleet import http_get
from tests.samples import make_article


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


@pytest.fixture
def metrics(clock):
    return ProcessMetrics(300, lambda: clock.now)


def test_loading_stage_is_live_but_not_ready(metrics, clock):
    stage = metrics.add_stage("embedder")
    clock.now = 1000
    assert (metrics.is_live(), metrics.is_ready()) == (True, False)
    stage.record_poll(partitions=0)
    assert (metrics.is_live(), metrics.is_ready()) == (True, True)


@pytest.mark.parametrize(
    ("activity", "expected_live"),
    [
        pytest.param(lambda stage: (stage.record_poll(1), stage.record_lag(0)), True, id="idle"),
        pytest.param(
            lambda stage: (stage.record_poll(1), stage.record_batch([make_article("A")], [], 1)),
            True,
            id="busy",
        ),
        pytest.param(lambda stage: stage.record_retry(), True, id="retrying during an outage"),
        pytest.param(
            lambda stage: stage.record_lag(0), False, id="stuck in a batch that another took over"
        ),
        pytest.param(
            lambda stage: (stage.record_poll(1), stage.record_lag(5)),
            False,
            id="polling without progress",
        ),
    ],
)
def test_only_a_stuck_consumer_fails_liveness(metrics, clock, activity, expected_live):
    stage = metrics.add_stage("gate")
    stage.record_poll(1)
    clock.now = 301
    activity(stage)
    assert metrics.is_live() == expected_live


def test_health_and_metrics_are_served(metrics, clock):
    stage = metrics.add_stage("gate")
    with serve_metrics(metrics, Settings(metrics_port=0)) as port:
        assert [http_get(port, path)[0] for path in ("/live", "/ready", "/")] == [200, 503, 404]
        stage.record_poll(1)
        clock.now = 301
        assert [http_get(port, path)[0] for path in ("/live", "/ready?probe")] == [503, 200]
        assert 'newsprism_stage_live{stage="gate"} 0.0' in http_get(port, "/metrics")[1]


def test_default_port_is_the_first_free_one_but_an_explicit_port_is_exact(metrics):
    with serve_metrics(metrics, Settings()) as first, serve_metrics(metrics, Settings()) as second:
        assert 9464 <= first < second
        raises_port_error = pytest.raises(
            NewsprismError, match=f"127.0.0.1:{first}: Address already in use"
        )
        with raises_port_error, serve_metrics(metrics, Settings(metrics_port=first)):
            pass

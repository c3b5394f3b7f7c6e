"""A record is rejected only if a control record succeeds."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.core.failures import Failure, FailurePolicy, SystemFault
from newsprism.errors import BadRecord, NewsprismError, Unavailable
from newsprism.settings import Settings


@pytest.fixture
def policy():
    return FailurePolicy("the gate", Settings())


def make_failing_processor(poison, error=ValueError):
    def process(records):
        for record in set(records) & set(poison):
            raise error(f"cannot take record {record}")
        return list(records)

    return process


def fail_always(records):
    if records:
        raise RuntimeError("CUDA failure 700")
    return []


def get_rejected(outcomes):
    return [outcome.record for outcome in outcomes if isinstance(outcome, Failure)]


@given(st.sets(st.integers(0, 63), max_size=20))
def test_only_failing_records_are_rejected_and_order_is_preserved(poison):
    outcomes = FailurePolicy("the gate", Settings()).run(range(64), make_failing_processor(poison))
    assert get_rejected(outcomes) == sorted(poison)
    assert [getattr(outcome, "record", outcome) for outcome in outcomes] == list(range(64))


def test_single_failing_record_uses_a_control_from_an_earlier_batch(policy):
    policy.run([1, 2], list)
    (failure,) = policy.run([3], make_failing_processor([3]))
    assert failure.reason.startswith("ValueError in test_failures.py")
    assert failure.reason.endswith("cannot take record 3")


@pytest.mark.parametrize("size", [1, 256])
def test_failing_control_raises_system_fault(policy, size):
    policy.run([-1], list)
    with pytest.raises(SystemFault, match=r"the gate fails on any input: .*CUDA failure 700"):
        policy.run(range(size), fail_always)


def test_no_record_is_rejected_before_any_has_succeeded(policy):
    with pytest.raises(Unavailable, match="every record so far") as raised:
        policy.run([1], make_failing_processor([1]))
    assert "record 1" not in str(raised.value)
    with pytest.raises(SystemFault, match=r"every record so far: .*CUDA failure 700"):
        policy.run(range(256), fail_always)
    assert get_rejected(policy.run([1, 2], make_failing_processor([1]))) == [1]


def test_record_is_retried_after_a_transient_fault(policy):
    calls = iter([fail_always, list, list])
    policy.run([1], list)
    assert policy.run([2], lambda records: next(calls)(records)) == [2]


def test_exceeding_max_failures_raises_even_if_the_control_succeeds(policy):
    policy.run([0], list)
    only_repeats_pass = make_failing_processor(range(1, 100))
    assert all(get_rejected(policy.run([record], only_repeats_pass)) for record in range(1, 21))
    with pytest.raises(SystemFault, match=r"21 of its last 1,000 records.*--max-failures"):
        policy.run([21], only_repeats_pass)


def test_failures_below_the_rate_limit_never_raise(policy):
    process = make_failing_processor(range(0, 5000, 100))
    outcomes = [
        outcome
        for start in range(0, 5000, 250)
        for outcome in policy.run(range(start, start + 250), process)
    ]
    assert len(get_rejected(outcomes)) == 50


def test_bad_record_needs_no_control_and_has_no_rate_limit(policy):
    outcomes = policy.run(range(50), make_failing_processor(range(50), BadRecord))
    assert [failure.reason for failure in outcomes] == [
        f"cannot take record {index}" for index in range(50)
    ]


@pytest.mark.parametrize("error", [Unavailable, OSError, ImportError, NewsprismError])
def test_system_and_configuration_errors_propagate(policy, error):
    with pytest.raises(error, match="cannot take record 2"):
        policy.run([1, 2], make_failing_processor([2], error))

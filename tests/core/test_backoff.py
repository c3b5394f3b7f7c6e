from newsprism.core.backoff import compute_backoff


def test_delay_doubles_up_to_the_maximum():
    assert [compute_backoff(count, 5, 30) for count in range(5)] == [5, 10, 20, 30, 30]


def test_large_retry_count_does_not_overflow():
    assert compute_backoff(10**6, 0.25, 10) == 10

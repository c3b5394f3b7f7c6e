"""Fixtures that run one scenario through each of the four front ends."""

from contextlib import ExitStack

import pytest

from tests.contract.drivers import DRIVERS


@pytest.fixture(params=DRIVERS)
def open_front_end(request, encoder):
    """Return a function that opens a driver with the given settings, such as `state`.

    Restrict a test to some front ends with `parametrize("open_front_end", [...], indirect=True)`.
    For a cheap state of its own, use the `stages` fixture and `state=stages.settings.state`.
    """
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(DRIVERS[request.param](encoder, **options))

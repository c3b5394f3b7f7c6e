import pytest

from tests.models.samples import create_repository, get_small_model


@pytest.fixture
def models(encoder, tmp_path):
    return create_repository(get_small_model(encoder), tmp_path)

import pytest

from tests.support.hook import Hook


@pytest.fixture
def hook():
    with Hook() as server:
        yield server

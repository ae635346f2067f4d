import pytest

from tests.iam.simulator import simulator


@pytest.fixture(scope="session")
def allows():
    with simulator() as ask:
        yield ask

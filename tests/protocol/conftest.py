import pytest

from leaksweep.service.status import indexing
from leaksweep.store import journal, rows
from tests.fakes.world import World

BOOKKEEPERS = [each.__file__ for each in (journal, indexing, rows)]


@pytest.fixture
def world():
    return World()


@pytest.fixture(autouse=True)
def bookkeeping_works(caplog):
    """The stack only logs a fault in its bookkeeping for reports and lookups."""
    yield
    logged = (r for r in caplog.get_records("call") if r.pathname in BOOKKEEPERS)
    assert [r.exc_info for r in logged if r.exc_info] == []

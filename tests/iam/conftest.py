import pytest

from tests.iam.simulator import role, simulator
from tests.iam.templates import HUB, MEMBER, Stack, member_of


@pytest.fixture(scope="session")
def allows():
    with simulator() as ask:
        yield ask


@pytest.fixture(params=["hub", "member"])
def deleter(request):
    """Return a function of the stack's parameters that gives the deleting role and its account."""

    def build(**parameters):
        hub = Stack(**{"Mode": "enforce", "Kinds": "all", "Accounts": MEMBER, **parameters})
        if request.param == "hub":
            return role(hub, "TeardownRole"), HUB
        return role(member_of(hub, MEMBER), "DeleteRole"), MEMBER

    return build

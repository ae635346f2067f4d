"""Only the table of states changes an intent's state, and it refuses what it does not list."""

import ast
from typing import get_args

import pytest

from leaksweep.domain.basics.names import State
from leaksweep.domain.record import states
from tests.mutants.edits import PACKAGE

PAIRS = [(state, change) for state in get_args(State) for change in get_args(states.Change)]
WAYS = {
    ("launching", "up"): "up",
    ("launching", "end"): "tearing_down",
    ("up", "end"): "tearing_down",
    ("tearing_down", "escalate"): "teardown_failed",
    ("tearing_down", "close"): "closed",
    ("teardown_failed", "recover"): "tearing_down",
    ("teardown_failed", "close"): "closed",
    ("closed", "reopen"): "tearing_down",
}


@pytest.mark.parametrize(("state", "change"), PAIRS)
def test_state_changes_only_in_these_ways(world, state, change):
    intent = world.intent(world.open())
    intent.state = state
    if (state, change) not in WAYS:
        with pytest.raises(RuntimeError, match=change):
            states.move(intent, change)
    else:
        states.move(intent, change)
    assert intent.state == WAYS.get((state, change), state)


def test_no_other_module_sets_an_intents_state():
    """Members (`other` is one) and the services' own objects have a `state` too."""
    setters = {
        (path.name, ast.unparse(node.value))
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute)
        and node.attr == "state"
        and isinstance(node.ctx, ast.Store)
    }
    assert {each for each in setters if each[1] not in ("member", "other", "self")} == {
        ("states.py", "intent")
    }

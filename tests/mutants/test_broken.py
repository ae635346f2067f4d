"""A mutant that is broken code is never taken for one that a test caught."""

import os
import subprocess
import sys

import pytest

from tests.mutants import broken
from tests.mutants.edits import mutated
from tests.mutants.guards import Guard

REPLACEMENTS = {
    "undefined name": "nap(seconds)",
    "missing attribute": "time.nap(seconds)",
    "wrong arguments": "self.now(seconds)",
    "sound": "raise ValueError(seconds)",
}
MUTANTS = [
    Guard(name, "SystemClock.sleep", "time.sleep(seconds)", code, "")
    for name, code in REPLACEMENTS.items()
]


def test_type_check_names_each_broken_mutant():
    assert broken.by_type_check(MUTANTS).keys() == REPLACEMENTS.keys() - {"sound"}


def output_of(mutant, call):
    script = f"from leaksweep.cloud.clock import SystemClock; SystemClock().{call}"
    with mutated(mutant.edits) as scratch:
        env = os.environ | {"PYTHONPATH": scratch}
        done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True)
    assert done.returncode
    return done.stderr.decode()


@pytest.mark.parametrize("mutant", MUTANTS, ids=REPLACEMENTS)
def test_traceback_shows_a_broken_mutant(mutant):
    error = broken.by_traceback(mutant, output_of(mutant, "sleep(0)"))
    assert (error is None) == (mutant.name == "sound")


def test_type_error_outside_the_replacement_may_be_what_the_guard_prevented():
    mutant = Guard("elsewhere", "SystemClock.now", "time.time()", "0", "")
    output = output_of(mutant, "sleep(None)")
    assert "TypeError" in output
    assert broken.by_traceback(mutant, output) is None

"""`make mutants` is slow, so this keeps its list and the page of guarantees true in between."""

import re

import pytest

from tests.mutants.guards import GUARDS, ROOT

TEST_NAMES = {
    name
    for path in (ROOT / "tests").glob("**/test_*.py")
    for name in re.findall(r"^def (test_\w+)", path.read_text(), re.MULTILINE)
}


@pytest.mark.parametrize("guard", GUARDS, ids=lambda guard: guard.name)
def test_guard_can_still_be_taken_out(guard):
    source = (ROOT / "functions" / "leaksweep" / guard.file).read_text()
    compile(guard.taken_out(source), guard.file, "exec")
    assert guard.test in TEST_NAMES


def test_guarantees_name_only_tests_that_exist():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs" / "guarantees.md").read_text()))
    assert named
    assert named - TEST_NAMES == set()

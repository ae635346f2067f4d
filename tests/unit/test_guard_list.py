"""`make mutants` is slow, so this keeps its list and the page of guarantees true in between."""

import re

import pytest

from tests.mutants.edits import ROOT, edited
from tests.mutants.guards import GUARDS, TEST_FILES


@pytest.mark.parametrize("guard", GUARDS, ids=lambda guard: guard.name)
def test_guard_can_still_be_taken_out(guard):
    for file, source in edited(guard.edits).items():
        compile(source, file, "exec")
    assert guard.test in TEST_FILES


def test_guarantees_name_only_tests_that_exist():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs" / "guarantees.md").read_text()))
    assert named
    assert named - TEST_FILES.keys() == set()

"""Run with `make mutants`, or `python -m tests.mutants [WORD]` for those that mention a word."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.mutants.edits import ROOT, mutated
from tests.mutants.guards import GUARDS, TEST_FILES

TESTS_FAILED = 1


def run_tests(names, source):
    tests = sorted({f"{path}::{name}" for name in names for path in TEST_FILES[name]})
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-xq", "-p", "no:cacheprovider", *tests],
        env={**os.environ, "PYTHONPATH": str(source)},
        cwd=ROOT,
        capture_output=True,
        timeout=1800,
    ).returncode


def is_caught(guard):
    with mutated(guard.edits) as scratch:
        return run_tests([guard.test], scratch) == TESTS_FAILED


def main(word=""):
    guards = [guard for guard in GUARDS if word in guard.name]
    if not guards or run_tests([guard.test for guard in guards], ROOT / "functions"):
        sys.exit("no guard matches, or the tests fail even with every guard in place")
    survivors = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for guard, caught in zip(guards, pool.map(is_caught, guards), strict=True):
            print(f"{'caught' if caught else 'SURVIVED':<9}{guard.name}: {guard.test}", flush=True)
            survivors += not caught
    print(f"{len(guards) - survivors} passed, {survivors} failed")
    sys.exit(survivors > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])

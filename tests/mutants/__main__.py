"""Run with `make mutants`, or `python -m tests.mutants [WORD]` for those that mention a word."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.mutants import broken
from tests.mutants.edits import ROOT, mutated
from tests.mutants.guards import GUARDS, TEST_FILES

TESTS_FAILED = 1


def run_tests(names, source):
    tests = sorted({f"{path}::{name}" for name in names for path in TEST_FILES[name]})
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-xq", "--tb=native", "-p", "no:cacheprovider", *tests],
        env={**os.environ, "PYTHONPATH": str(source)},
        cwd=ROOT,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=1800,
    )


def judge(guard, unsound):
    """Return what became of the guard's mutant, and the test or the error that shows it."""
    if guard.name in unsound:
        return "BROKEN", unsound[guard.name]
    with mutated(guard.edits) as scratch:
        done = run_tests([guard.test], scratch)
    if error := broken.by_traceback(guard, done.stdout):
        return "BROKEN", error
    return "caught" if done.returncode == TESTS_FAILED else "SURVIVED", guard.test


def main(word=""):
    guards = [guard for guard in GUARDS if word in guard.name]
    if not guards or run_tests([guard.test for guard in guards], ROOT / "functions").returncode:
        sys.exit("no guard matches, or the tests fail even with every guard in place")
    failed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = pool.map(partial(judge, unsound=broken.by_type_check(guards)), guards)
        for guard, (verdict, why) in zip(guards, verdicts, strict=True):
            print(f"{verdict:<9}{guard.name}: {why}", flush=True)
            failed += verdict != "caught"
    print(f"{len(guards) - failed} passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])

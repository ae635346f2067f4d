"""Plants a fault in a copy of the code, and plays histories until one fails.

Run `python -m tests.simulation.mutants [WORD]`, where a word picks the faults that mention it.
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.mutants.edits import ROOT, mutated
from tests.simulation.faults import FAULTS

MOST_HISTORIES = 3000  # The rarest fault takes about a thousand.


def first_violation(source, complaint, *arguments):
    """Return the seed and the complaint of the first history that fails so, if one does."""
    command = [sys.executable, "-m", "tests.simulation", "--jobs", "1", *map(str, arguments)]
    env = {**os.environ, "PYTHONPATH": str(source), "PYTHONHASHSEED": "0"}
    finished = False
    with subprocess.Popen(command, env=env, cwd=ROOT, stdout=subprocess.PIPE, text=True) as run:
        for line in run.stdout:
            found = re.match(r"VIOLATION, replay with --seed (\d+): (.*)", line)
            if found and re.search(complaint, found[2]):
                run.terminate()
                return int(found[1]), found[2]
            finished = " violations, " in line
    if not finished:
        sys.exit("the simulation could not run")
    return None


def hunt(fault):
    """Return whether the simulation found the fault, and the words that say how."""
    with mutated(fault.edits) as scratch:
        found = first_violation(scratch, fault.complaint, "--histories", MOST_HISTORIES)
    if found is None:
        return False, f"not in {MOST_HISTORIES:,} histories"
    seed, complaint = found
    if first_violation(ROOT / "functions", "", "--seed", seed):
        return False, f"seed {seed} fails even with the fix in place"
    return True, f"in {seed + 1:,} histories: {complaint}"


def main(word=""):
    faults = [fault for fault in FAULTS if word in fault.name]
    if not faults:
        sys.exit("no fault matches")
    missed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for fault, (found, how) in zip(faults, pool.map(hunt, faults), strict=True):
            print(f"{'found' if found else 'MISSED':<9}{fault.name}, {how}", flush=True)
            missed += not found
    print(f"{len(faults) - missed} passed, {missed} failed")
    sys.exit(missed > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])

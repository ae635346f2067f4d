"""Plants a fault in a copy of the code, and plays histories until one fails.

Run `python -m tests.simulation.mutants [WORD]`, where a word picks the faults that mention it,
or all those of a family of histories.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.mutants.guards import ROOT, SAFETY, Guard
from tests.simulation.faults import Fault
from tests.simulation.forgotten import mutants as forgotten

MOST_HISTORIES = 3000  # The rarest fault takes about a thousand.
INTENT, MEMBERSHIP, DECISION = "domain/intent.py", "domain/membership.py", "domain/decision.py"


_JUDGE_STRAYS_AGAIN = (
    (MEMBERSHIP, '(*_LASTING, "stray")', "_LASTING"),
    (
        MEMBERSHIP,
        'member.is_stray:\n        return Judgement("stray"',
        'False:\n        return Judgement("stray"',
    ),
    (SAFETY, " and not member.is_stray", ""),
)

FAULTS = (
    Fault(
        "retry kills a stray in a member group",
        "announced as a stray",
        (
            (
                "domain/lifecycle.py",
                " and not member.is_stray:",
                ":\n            member.was_stray = False",
            ),
            # Its age still counts when it is first seen, so that only `retry` can undo the verdict.
            (MEMBERSHIP, "None if member.adopted else", "None if member.tagged else"),
            (SAFETY, "not (member and member.adopted)", "not (member and member.tagged)"),
        ),
    ),
    Fault(
        "a raised skew kills a stray",
        "announced as a stray",
        (*_JUDGE_STRAYS_AGAIN, (INTENT, "(self.terms or settings).skew", "settings.skew")),
    ),
    Fault(
        "a raised late window kills a stray",
        "announced as a stray",
        (
            *_JUDGE_STRAYS_AGAIN,
            (INTENT, "(self.terms or settings).late_window", "settings.late_window"),
        ),
    ),
    Fault(
        "a lowered lease kills a healthy cluster",
        "was wanted",
        ((INTENT, "max((terms or settings).lease, settings.lease)", "settings.lease"),),
    ),
    Fault(
        "going back to an earlier table does not pause",
        "was wanted|switched off",
        (("domain/control_changes.py", "control.table_stamp == table.stamp", "True"),),
    ),
    Fault(
        "a restore that loses a request kills after resume",
        "was wanted",
        ((DECISION, "if intent.restored or intent.predates(guards.control.restored_at)", "if 0"),),
    ),
    Fault(
        "resume kills with no real warning",
        "without a warning",
        (
            (DECISION, "enforcing and not _was_warned(intent, guards)", "False"),
            ("domain/owner_warnings.py", "not standing_warning(intent, control)", "False"),
        ),
    ),
    *forgotten.FAULTS,
)


def first_violation(source, complaint, *arguments):
    """Return the seed and the complaint of the first history that fails so, if one does."""
    command = [sys.executable, "-m", "tests.simulation", "--jobs", "1", *map(str, arguments)]
    env = {**os.environ, "PYTHONPATH": str(source), "PYTHONHASHSEED": "0"}
    finished = False
    with subprocess.Popen(command, env=env, cwd=ROOT, stdout=subprocess.PIPE, text=True) as run:
        for line in run.stdout:
            found = re.match(r"VIOLATION, replay with --family \w+ --seed (\d+): (.*)", line)
            if found and re.search(complaint, found[2]):
                run.terminate()
                return int(found[1]), found[2]
            finished = " violations, " in line
    if not finished:
        sys.exit("the simulation could not run")
    return None


def hunt(fault):
    """Return whether the simulation found the fault, and the words that say how."""
    family = "--family", fault.family
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / "functions" / "leaksweep", Path(scratch, "leaksweep"))
        for edit in fault.edits:
            guard = Guard(fault.name, *edit, test="")
            path = Path(scratch, "leaksweep", guard.file)
            path.write_text(guard.taken_out(path.read_text()))
        found = first_violation(scratch, fault.complaint, *family, "--histories", MOST_HISTORIES)
    if found is None:
        return False, f"not in {MOST_HISTORIES:,} histories"
    seed, complaint = found
    if first_violation(ROOT / "functions", "", *family, "--seed", seed):
        return False, f"seed {seed} fails even with the fix in place"
    return True, f"in {seed + 1:,} histories: {complaint}"


def main(word=""):
    faults = [fault for fault in FAULTS if word in fault.name or word == fault.family]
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

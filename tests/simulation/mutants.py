"""Plants a fault in a copy of the code, and plays histories until one fails.

Run `python -m tests.simulation.mutants [WORD]`, where a word picks the faults that mention it.
seeds.json holds the seed that last found each fault. It is tried first, and each run updates it.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.mutants import broken
from tests.mutants.edits import ROOT, mutated
from tests.simulation.faults import FAULTS

MOST_HISTORIES = 3000  # The rarest fault takes about a thousand.
SEEDS = Path(__file__).with_name("seeds.json")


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


def hunt(fault, last_seed):
    """Return the seed that finds the fault, or None, and the words that say how."""
    with mutated(fault.edits) as scratch:
        found = None
        if last_seed is not None:
            found = first_violation(scratch, fault.complaint, "--seed", last_seed)
        found = found or first_violation(scratch, fault.complaint, "--histories", MOST_HISTORIES)
    if found is None:
        return None, f"not in {MOST_HISTORIES:,} histories"
    seed, complaint = found
    if first_violation(ROOT / "functions", "", "--seed", seed):
        return None, f"seed {seed} fails even with the fix in place"
    return seed, f"by seed {seed}: {complaint}"


def save(seeds):
    current = {fault.name: seeds[fault.name] for fault in FAULTS if fault.name in seeds}
    SEEDS.write_text(json.dumps(current, indent=2) + "\n")


def main(word=""):
    faults = [fault for fault in FAULTS if word in fault.name]
    if not faults:
        sys.exit("no fault matches")
    unsound = broken.by_type_check(faults)
    for name, complaint in unsound.items():
        print(f"{'BROKEN':<9}{name}: {complaint}", flush=True)
    sound = [fault for fault in faults if fault.name not in unsound]
    seeds, found = json.loads(SEEDS.read_text()), 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        hunts = pool.map(hunt, sound, [seeds.get(fault.name) for fault in sound])
        for fault, (seed, how) in zip(sound, hunts, strict=True):
            print(f"{'MISSED' if seed is None else 'found':<9}{fault.name}, {how}", flush=True)
            if seed is not None:
                found += 1
                seeds[fault.name] = seed
                save(seeds)
    print(f"{found} passed, {len(faults) - found} failed")
    sys.exit(found < len(faults))


if __name__ == "__main__":
    main(*sys.argv[1:])

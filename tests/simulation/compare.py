"""Plays the same histories on a commit and on the working tree, and lists where they differ.

Each side runs its own simulation, so this suits a change that should alter no behaviour.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import zip_longest
from pathlib import Path

from tests.support.commits import ROOT, export

RECORDER = Path(__file__).with_name("recorder.py")


def start_recorder(tree, seeds):
    # A fixed hash seed gives sets the same order on both sides.
    env = {**os.environ, "PYTHONPATH": f"{tree}:{tree}/functions", "PYTHONHASHSEED": "0"}
    command = [sys.executable, "-P", RECORDER, str(seeds.start), str(len(seeds))]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)


def compare(old_tree, new_tree, seeds):
    """Print each difference. Count what was compared, and the histories that differ."""
    compared, differing = Counter(), Counter()
    with start_recorder(old_tree, seeds) as old, start_recorder(new_tree, seeds) as new:
        for seed, *lines in zip_longest(seeds, old.stdout, new.stdout):
            if None in lines:
                sys.exit(f"history {seed} did not finish on both sides")
            before, after = map(json.loads, lines)
            for what in before:
                compared[what] += len(before[what])
                pairs = zip_longest(before[what], after[what])
                if first := next((pair for pair in pairs if pair[0] != pair[1]), None):
                    differing[what] += 1
                    print(f"seed {seed}, {what}: was {first[0]}, is {first[1]}")
    return compared, differing


def main():
    parser = argparse.ArgumentParser("python -m tests.simulation.compare", description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--histories", type=int, default=500, help="how many")
    parser.add_argument("--seed", type=int, default=0, help="of the first history")
    options = parser.parse_args()
    if options.histories < 1:
        parser.error("--histories must be at least 1")
    seeds = range(options.seed, options.seed + options.histories)
    with tempfile.TemporaryDirectory() as old_tree:
        export(options.commit, old_tree)
        compared, differing = compare(old_tree, ROOT, seeds)
    for what, count in compared.items():
        print(f"{count:>10,} {what}: {differing[what]} of {len(seeds):,} histories differ")
    # A kind of event that never happened was not compared at all.
    return 1 if differing or not all(compared.values()) else 0


if __name__ == "__main__":
    sys.exit(main())

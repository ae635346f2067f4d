"""Plays many histories and counts what happened, or replays one with its trace."""

import argparse
import os
import sys
import time
from collections import Counter
from multiprocessing import Pool

from tests.simulation.history import play


def main():
    parser = argparse.ArgumentParser("python -m tests.simulation", description=__doc__)
    parser.add_argument("--histories", type=int, default=1, help="how many; one prints its trace")
    parser.add_argument("--seed", type=int, default=0, help="of the first history")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes")
    parser.add_argument("--calls", action="store_true", help="trace every AWS call too")
    options = parser.parse_args()
    if options.histories < 1 or options.jobs < 1:
        parser.error("--histories and --jobs must be at least 1")

    began, counts, violations = time.monotonic(), Counter(), 0
    for outcome in outcomes(options):
        for line in outcome.trace:
            print(line)
        counts += outcome.counts
        if outcome.violation:
            violations += 1
            print(f"VIOLATION, replay with --seed {outcome.seed}: {outcome.violation}", flush=True)
    for what, count in sorted(counts.items()):
        print(f"{count:>10,}  {what}")
    seconds = time.monotonic() - began
    print(f"{options.histories:,} histories, {violations:,} violations, {seconds:.0f} s")
    return 1 if violations else 0


def outcomes(options):
    seeds = range(options.seed, options.seed + options.histories)
    if options.histories == 1:
        yield play(options.seed, detail=1 + options.calls)
        return
    if options.jobs == 1:
        yield from map(play, seeds)
        return
    with Pool(options.jobs) as pool:
        yield from pool.imap(play, seeds, chunksize=10)


if __name__ == "__main__":
    # Should a set's order ever decide the order of two calls, a violation must still replay.
    if "PYTHONHASHSEED" not in os.environ:
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "PYTHONHASHSEED": "0"})
    sys.exit(main())

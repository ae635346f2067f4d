"""Run the benchmarks. A failed check is an error; a missed target or a worse figure is a result."""

import argparse
import json
import logging
import os
import sys
from pathlib import Path

from tests.bench import builds, comparison, page
from tests.bench.endpoints import OFFLINE, ROOT
from tests.bench.history import History
from tests.bench.results import markdown
from tests.bench.runner import Runner
from tests.bench.scenarios import BASELINES, COMPARED, SCENARIOS


def parse():
    parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(SCENARIOS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="small sizes and one round")
    parser.add_argument("--output", type=Path, default=ROOT / "build/bench", help="for the JSON")
    parser.add_argument(
        "--against",
        metavar="COMMIT",
        help="measure that commit too, in turn with the working tree, and compare the two; "
        "runs add up over commands for as long as neither build nor the bench changes",
    )
    parser.add_argument(
        "--repeat",
        metavar="N",
        type=int,
        default=1,
        help="with --against: measure both N times, in alternating order, and compare the best",
    )
    parser.add_argument(
        "--write-docs",
        action="store_true",
        help="then write the measured tables in docs/, from each scenario's last full result",
    )
    parser.add_argument(
        "--no-run", action="store_true", help="with --write-docs or --against: use stored results"
    )
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.names) - SCENARIOS.keys():
        parser.error(f"there is no scenario {', '.join(sorted(unknown))}")
    if arguments.quick and arguments.write_docs:
        parser.error("the page takes full sizes only: leave out --quick")
    if arguments.repeat < 1:
        parser.error("--repeat must be at least 1")
    if arguments.repeat > 1 and not arguments.against:
        parser.error("--repeat is for comparing two builds: add --against COMMIT")
    return arguments


def go_offline():
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(OFFLINE)


def write_docs(output):
    stored = [output / f"{name}.json" for name in SCENARIOS]
    if missing := [path.stem for path in stored if not path.exists()]:
        sys.exit(f"The page also needs a full run of {', '.join(missing)}")
    page.write([json.loads(path.read_text()) for path in stored])
    print("Wrote", *page.PAGES)


def main():
    arguments = parse()
    output = arguments.output / ("quick" if arguments.quick else "full")
    output.mkdir(parents=True, exist_ok=True)
    names = list(dict.fromkeys(arguments.names or SCENARIOS))
    baselines = {}
    if arguments.against:
        # Building installs packages, so it comes before going offline.
        after, before = builds.of_working_tree(), builds.of_commit(arguments.against)
        baselines = {name: builds.of_commit(BASELINES[name]) for name in BASELINES.keys() & names}
        history = History(output, before, after)
    runner = Runner(arguments.quick, output, baselines)
    go_offline()
    # The scenarios that run in this process would log a line for each cluster.
    logging.getLogger("leaksweep").setLevel(logging.ERROR)
    if not arguments.no_run:
        if arguments.against:
            runner.turn_about(names, before, after, arguments.repeat, history)
        else:
            runner.alone(names, builds.of_working_tree())
        caveat = " (at quick sizes, which they are not meant for)" if arguments.quick else ""
        print(f"\n## Targets{caveat}\n\n{markdown(page.targets(runner.results))}")
    if arguments.against:
        print(f"\n## {before.name} (before) against {after.name} (after)\n")
        print(comparison.report(history.runs, COMPARED))
    print(f"\nRaw figures: {output}")
    if failed := [f"{name} on {build}" for name, build in runner.failed]:
        sys.exit(f"These failed their checks: {', '.join(failed)}")
    if arguments.write_docs:
        write_docs(output)


if __name__ == "__main__":
    main()

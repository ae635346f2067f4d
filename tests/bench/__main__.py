"""Run the benchmarks. A check that fails is an error; a target that is missed is a result."""

import argparse
import json
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.bench import machine, page
from tests.bench.endpoints import OFFLINE, ROOT
from tests.bench.results import markdown
from tests.bench.rig import Rig
from tests.bench.scenarios import SCENARIOS


def parse():
    parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(SCENARIOS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="small sizes and one round")
    parser.add_argument("--output", type=Path, default=ROOT / "build/bench", help="for the JSON")
    parser.add_argument(
        "--write-docs",
        action="store_true",
        help="then write docs/performance.md's tables, from each scenario's last full result",
    )
    parser.add_argument("--no-run", action="store_true", help="with --write-docs: only write")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - SCENARIOS.keys():
        parser.error(f"there is no scenario {', '.join(sorted(unknown))}")
    if arguments.quick and arguments.write_docs:
        parser.error("the page takes full sizes only: leave out --quick")
    return arguments


def measure(rig, name):
    began, load = time.monotonic(), os.getloadavg()[0]
    print(f"\n## {name}", flush=True)
    result = vars(SCENARIOS[name](rig))
    for title, rows in result["tables"].items():
        print(f"\n{title}\n{markdown(rows)}")
    seconds = time.monotonic() - began
    print(f"\n{name} took {seconds:.0f} s, from a load average of {load:.1f}", flush=True)
    return {**result, "seconds": seconds, "load": load}


def run(names, quick, output):
    """Return the names of the scenarios that failed."""
    output.mkdir(parents=True, exist_ok=True)
    results, failed = [], []
    with tempfile.TemporaryDirectory() as scratch, Rig(Path(scratch), quick) as rig:
        where = machine.describe(rig)
        for name in names:
            stored = output / f"{name}.json"
            stored.unlink(missing_ok=True)
            try:
                results.append({**measure(rig, name), "machine": where})
            except Exception:
                traceback.print_exc()
                failed.append(name)
            else:
                stored.write_text(json.dumps(results[-1], default=vars, indent=1))
    caveat = " (at quick sizes, which they are not meant for)" if quick else ""
    print(f"\n## targets{caveat}\n\n{markdown(page.targets(results))}\n\nRaw figures: {output}")
    return failed


def main():
    arguments = parse()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(OFFLINE)
    output = arguments.output / ("quick" if arguments.quick else "full")
    names = arguments.names or list(SCENARIOS)
    if not arguments.no_run and (failed := run(names, arguments.quick, output)):
        sys.exit(f"These failed their checks: {', '.join(failed)}")
    if arguments.write_docs:
        stored = [output / f"{name}.json" for name in SCENARIOS]
        if missing := [path.stem for path in stored if not path.exists()]:
            sys.exit(f"The page also needs a full run of {', '.join(missing)}")
        page.write([json.loads(path.read_text()) for path in stored])
        print(f"Wrote {page.PAGE}")


if __name__ == "__main__":
    main()

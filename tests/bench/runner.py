"""Runs scenarios on one build, or on two in turn."""

import json
import os
import time
import traceback

from tests.bench import machine
from tests.bench.results import markdown
from tests.bench.rig import Rig
from tests.bench.scenarios import COMPARED, SCENARIOS, UNTIMED


class Runner:
    def __init__(self, quick, output, baselines):
        """`baselines` has a build for each scenario whose targets name a commit."""
        self._quick, self._output, self._baselines = quick, output, baselines
        self.results = []  # The working tree's complete runs, which the page is written from.
        self.failed = []  # (scenario, build)

    def alone(self, names, build):
        with Rig(build, self._quick, with_custodian=True) as rig:
            for name in names:
                self._measure_for_page(rig, name)

    def turn_about(self, names, before, after, repeat, history):
        """Only the first pass over `after` runs Custodian, and only that one is for the page."""
        for first in [True] + [False] * (repeat - 1):
            with (
                Rig(before, self._quick, with_custodian=False) as old,
                Rig(after, self._quick, with_custodian=first) as new,
            ):
                measure_new = self._measure_for_page if first else self._measure
                for name in names:
                    if name in COMPARED:
                        turns = [(self._measure, old), (measure_new, new)]
                        self._measure_pair(name, turns, history)
                    else:
                        measure_new(new, name)
            done = {*UNTIMED, *(name for name, _ in self.failed)}
            names = [name for name in names if name in COMPARED and name not in done]

    def _measure_pair(self, name, turns, history):
        """The build that went first in this scenario's last run goes second now."""
        step = -1 if history.count(name) % 2 else 1
        before, after = [measure(rig, name) for measure, rig in turns[::step]][::step]
        if before and after:
            history.add(name, before["figures"], after["figures"])
            if "machine" in after:  # It is the page's.
                self._set_beside(name, before, after)

    def _set_beside(self, name, before, after):
        baseline = self._baselines.get(name)
        if baseline and baseline.name != before["build"]:
            with Rig(baseline, self._quick, with_custodian=False) as rig:
                before = self._measure(rig, name)
        if before:
            after["before"] = {key: before[key] for key in ("build", "targets", "shares")}
            self._store(name, after)

    def _measure_for_page(self, rig, name):
        (self._output / f"{name}.json").unlink(missing_ok=True)
        if result := self._measure(rig, name):
            for title, rows in result["tables"].items():
                print(f"\n{title}\n{markdown(rows)}", flush=True)
            result["machine"] = machine.describe(rig)
            self.results.append(result)
            self._store(name, result)
        return result

    def _store(self, name, result):
        (self._output / f"{name}.json").write_text(json.dumps(result, default=vars, indent=1))

    def _measure(self, rig, name):
        """Return None if the scenario fails."""
        began, load = time.monotonic(), os.getloadavg()[0]
        print(f"\n## {name}, on {rig.name}", flush=True)
        try:
            result = vars(SCENARIOS[name](rig))
        except Exception:
            traceback.print_exc()
            self.failed.append((name, rig.name))
            return None
        seconds = time.monotonic() - began
        print(f"{name} took {seconds:.0f} s, from a load average of {load:.1f}", flush=True)
        return {**result, "build": rig.name, "seconds": seconds, "load": load}

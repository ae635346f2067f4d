"""Prints the demo: a timeline for people, or JSON."""

import json
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from leaksweep.domain.basics.text import count, printable
from leaksweep.local.demo.timeline import Timeline

if TYPE_CHECKING:
    from leaksweep.local.demo.play import Outcome

_WIDEST = 110
_ACTORS = {
    "launcher": "cyan",
    "refresh": "cyan",
    "owner": "cyan",
    "EC2": "yellow",
    "SNS": "magenta",
}
_SEVERITIES = {"info": "bold", "warning": "bold yellow", "critical": "bold red"}


def show(as_json: bool) -> bool:
    """Play the demo, and tell whether everything went as promised."""
    console = Console(highlight=False, markup=False, emoji=False, quiet=as_json)
    console.width = min(console.width, _WIDEST)
    console.print("The real handlers on an embedded AWS, with minutes cut to seconds.", style="dim")
    # Loading moto takes seconds, so that line goes out first.
    from leaksweep.local.demo.play import play

    outcome = play(partial(_follow, console))
    _conclude(console, outcome)
    if as_json:
        scenes = [
            {
                "title": line.title,
                "timeline": [asdict(entry) for entry in line.entries],
                "checks": [{**asdict(check), "ok": check.ok} for check in line.checks],
            }
            for line in outcome.scenes
        ]
        report = {"ok": outcome.ok, "leaked": outcome.leaked, "instances": outcome.instances}
        print(json.dumps({**report, "scenes": scenes}, indent=2), flush=True)
    return outcome.ok


def _follow(console: Console, line: Timeline) -> None:
    console.print()
    console.print(line.title, style="bold")
    for entry in line.follow():
        text = Text(printable(entry.text))
        if entry.event:
            text.stylize(_SEVERITIES[entry.event["severity"]], 0, len(entry.event["kind"]))
        actor = Text(entry.actor, _ACTORS[entry.actor])
        console.print(_row(Text(f"{entry.seconds:.1f}s", "dim"), actor, text))
    for check in line.checks:
        mark = Text("ok", "bold green") if check.ok else Text("FAILED", "bold red")
        text = Text(f"{check.subject}: ").append(printable(check.found), "bold")
        text.append("" if check.ok else f" (expected: {check.expected})")
        console.print(_row(mark, Text(check.source, _ACTORS.get(check.source, "")), text))


def _row(first: Text, actor: Text, text: Text) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(width=6, justify="right")
    grid.add_column(width=8)
    grid.add_column(overflow="fold")
    grid.add_row(first, actor, text)
    return grid


def _conclude(console: Console, outcome: "Outcome") -> None:
    console.print()
    states = [state for each, state in outcome.instances.items() if each not in outcome.leaked]
    terminated, stopped = states.count("terminated"), states.count("stopped")
    tally = (
        f"EC2 has {count(len(outcome.instances), 'instance')}: {terminated} terminated, "
        f"{stopped} stopped, {len(states) - terminated - stopped} wanted"
    )
    if outcome.leaked:
        console.print(f"LEAKED: {', '.join(outcome.leaked)}. {tally}.", style="bold red")
    elif outcome.ok:
        console.print(f"Nothing leaked. {tally}.", style="bold green")
    else:
        console.print(f"Nothing leaked, but a check failed. {tally}.", style="bold red")

"""Compares the figures of two builds. For every figure, less is better."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from tests.bench.results import markdown, number

TOLERATED_RATIO = 1.1
METHOD = "Each figure is the best (the lowest) of that build's runs. The ratio is after / before."


@dataclass
class Change:
    scenario: str
    row: str
    figure: str
    before: float
    after: float
    ratio: float | None  # None for a figure that rose from zero.
    worse: bool  # By more than a tenth.
    runs_before: list
    runs_after: list


def compare(runs):
    """`runs` gives each scenario a list of {"before": Result.figures, "after": Result.figures}."""
    return [
        _change(scenario, row, figure, pairs)
        for scenario, pairs in runs.items()
        for row, figures in pairs[0]["after"].items()
        for figure in figures
    ]


def _change(scenario, row, figure, pairs):
    runs = [[pair[side][row][figure] for pair in pairs] for side in ("before", "after")]
    before, after = map(min, runs)
    ratio = 1 if after == before else after / before if before > 0 else None
    worse = ratio is None or ratio > TOLERATED_RATIO
    return Change(scenario, row, figure, before, after, ratio, worse, *runs)


def report(runs, scenarios):
    """Word the comparison. `scenarios` names all that could be in it."""
    changes = compare({name: runs[name] for name in scenarios if name in runs})
    parts = [f"A cell is: before -> after (ratio). {METHOD}"]
    for scenario, group in groupby(changes, attrgetter("scenario")):
        parts += [f"### {scenario}, best of {len(runs[scenario])}", markdown(_table(list(group)))]
    parts.append("## More than a tenth worse")
    worse = [change for change in changes if change.worse]
    if worse:
        parts.append(markdown(_worse_table(worse)))
    parts.append(f"{len(worse)} of {len(changes)} figures are more than a tenth worse.")
    if missing := [name for name in scenarios if name not in runs]:
        parts.append(f"Not compared yet: {', '.join(missing)}.")
    return "\n\n".join(parts)


def _table(changes):
    figures = list(dict.fromkeys(change.figure for change in changes))
    table = [["", *figures]]
    for row, group in groupby(changes, attrgetter("row")):
        cells = {change.figure: _cell(change) for change in group}
        table.append([row, *(cells.get(figure, "") for figure in figures)])
    return table


def _worse_table(changes):
    table = [["scenario", "row", "figure", "change", "each run before", "each run after"]]
    for each in changes:
        runs = (" / ".join(map(number, side)) for side in (each.runs_before, each.runs_after))
        table.append([each.scenario, each.row, each.figure, _cell(each), *runs])
    return table


def _cell(change):
    ratio = "from zero" if change.ratio is None else f"{change.ratio:.2f}"
    cell = f"{number(change.before)} -> {number(change.after)} ({ratio})"
    return f"**{cell}**" if change.worse else cell

"""What a scenario returns, and how its figures are worded."""

from collections import Counter
from dataclasses import dataclass, field

from tests.bench.usage import total

USAGE_COLUMNS = [
    "wall s",
    "CPU s",
    "peak MiB",
    "EC2 server CPU s",
    "DynamoDB server CPU s",
    "read units",
    "write units",
    "calls",
]


@dataclass
class Result:
    targets: list = field(default_factory=list)
    tables: dict = field(default_factory=dict)  # By the name of its marker in the page.
    figures: dict = field(default_factory=dict)  # What --against compares: {row: {name: value}}.
    raw: dict = field(default_factory=dict)
    shares: dict = field(default_factory=dict)  # Targets that only another build can judge.

    def at_most(self, work, measured, limit, unit=""):
        self.judge(
            work, f"at most {number(limit)}{unit}", number(measured) + unit, measured <= limit
        )

    def under(self, work, measured, limit, unit=""):
        self.judge(work, f"under {number(limit)}{unit}", number(measured) + unit, measured < limit)

    def share_of_before(self, work, measured, share, unit=""):
        text = number(measured) + unit
        self._beside(work, f"at most {share} of that", text, "share", measured, share)

    def no_later(self, work, seconds):
        """EC2 bills by the second, and two runs of one build differ by parts of one."""
        self._beside(work, "no later, to within a second", f"{seconds:.1f} s", "later", seconds, 1)

    def no_new_call(self, work, calls):
        self._beside(work, "no call added", number(sum(calls.values())), "calls", calls, 0)

    def _beside(self, work, target, text, *judged):
        self.shares[work] = judged
        self.targets.append([work, target, text, "not compared"])

    def judge(self, work, target, measured, met):
        self.targets.append([work, target, measured, _verdict(met)])

    def usage_table(self, name, usages, custodian=None):
        """Tabulate leaksweep's rows, then Custodian's. A list of usages is shown as its total."""
        rows = []
        for label, usage in usages.items():
            if isinstance(usage, list):
                self.figures[label] = {**_compared(total(usage)), "invocations": len(usage)}
                rows.append([f"{label} (total of {len(usage)})", *_cells(total(usage))])
            else:
                self.figures[label] = _compared(usage)
                rows.append([label, *_cells(usage)])
        rows += [[label, *_cells(usage)] for label, usage in (custodian or {}).items()]
        self.tables[name] = [["", *USAGE_COLUMNS], *rows]


def targets_beside(before, after):
    """Return the targets of one build, each with what another build measured in the same run."""
    earlier, rows = {work: measured for work, _, measured, _ in before["targets"]}, []
    for work, target, measured, verdict in after["targets"]:
        if work in after["shares"] and work in before["shares"]:
            judged = _judge_beside(measured, before["shares"][work][1], *after["shares"][work])
        else:
            judged = measured, verdict
        rows.append([work, earlier.get(work, ""), target, *judged])
    return rows


def _judge_beside(text, was, how, value, limit):
    if how == "share":
        return f"{text}, or {number(value / was)}", _verdict(value <= limit * was)
    if how == "later":
        return text, _verdict(value < was + limit)
    added = Counter(value) - Counter(was)
    return ", ".join([text, *(f"{n} more {call}" for call, n in added.items())]), _verdict(
        not added
    )


def _verdict(met):
    return "met" if met else "**missed**"


def number(value):
    """Give three significant digits, or every whole one."""
    if value == int(value) or value >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def _compared(usage):
    return {
        "CPU s": usage.cpu,
        "wall s": usage.wall,
        "peak MiB": usage.peak,
        "read units": usage.read_units,
        "write units": usage.write_units,
        "calls": usage.calls.total(),
    }


def _cells(usage):
    figures = [usage.wall, usage.cpu, round(usage.peak), usage.ec2_cpu, usage.dynamodb_cpu]
    if not usage.calls_to("dynamodb"):
        figures[-1] = 0  # The meter's own.
    figures = [round(each, 3) for each in figures] + [usage.read_units, usage.write_units]
    return [*map(number, figures), ", ".join(_calls(usage))]


def _calls(usage):
    for call, count in sorted(usage.calls.items(), key=lambda pair: pair[0].startswith("dynamodb")):
        yield f"{number(count)} {call.removeprefix('ec2:').removeprefix('dynamodb:')}"


def markdown(rows):
    header, *body = rows
    lines = [header, ["---"] * len(header), *body]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)

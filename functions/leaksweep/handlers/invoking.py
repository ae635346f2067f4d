"""Runs the sweeper for `leaksweep sweep`. One invocation has time for only a few accounts."""

import json
from collections.abc import Sequence
from functools import partial

from leaksweep.cloud.accounts import Clouds
from leaksweep.cloud.calls import Json, chunks, explain
from leaksweep.cloud.parallel import in_threads
from leaksweep.domain.basics.errors import Unavailable
from leaksweep.domain.sweep.rota import LARGEST_GROUP

MANUAL_SWEEP = {"leaksweep": "sweep"}


def sweep_now(clouds: Clouds, function: str) -> Json:
    """Sweep the accounts in groups, side by side, and return one report."""
    groups = chunks(clouds.accounts, LARGEST_GROUP)
    jobs = [partial(_invoke, clouds, function, group) for group in groups]
    report, *others = in_threads(jobs, len(jobs), None)
    if isinstance(report, Exception):
        raise report
    for group, other in zip(groups[1:], others, strict=True):
        _add(report, _unswept(group, other) if isinstance(other, Exception) else other)
    return report


def _invoke(clouds: Clouds, function: str, accounts: Sequence[str]) -> Json:
    try:
        reply = clouds.clients("lambda", clouds.home, None).invoke(
            FunctionName=function, Payload=json.dumps({**MANUAL_SWEEP, "accounts": accounts})
        )
        report: Json = json.load(reply["Payload"])
    except Exception as error:
        raise Unavailable(f"the sweeper could not be run: {explain(error)}") from error
    if reply.get("FunctionError"):
        raise Unavailable(f"the sweep failed: {report.get('errorMessage')}")
    return report


def _unswept(accounts: Sequence[str], error: Exception) -> Json:
    unreadable = [{"account": each, "region": "all", "error": str(error)} for each in accounts]
    return {
        "complete": False,
        "finished": False,
        "seconds": 0,
        "faults": 1,
        "unreadable": unreadable,
    }


def _add(report: Json, other: Json) -> None:
    report["seconds"] = max(report["seconds"], other["seconds"])
    for name, value in other.items():
        if name in ("complete", "finished"):
            report[name] &= value
        elif name == "faults" or isinstance(value, list):
            report[name] += value

"""Cold starts of the artifact, against a bare import of boto3 with one EC2 client.

A cold start is what a first invocation takes beyond a warm one. So it includes the interpreter,
the imports, and every client and model that is only built on first use.
"""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

import botocore

from tests.bench import fleet, function_url
from tests.bench.endpoints import HERE, HOME
from tests.bench.function import Function
from tests.bench.results import Result, number
from tests.bench.stack import Stack

BARE = "bare boto3 with an EC2 client"
TRIMMED = "bare boto3 with an EC2 client, using the artifact's trimmed models"
LIMITS = {"sweeper": 1.25, "api": 1.6}
_PACKAGES = {
    "boto3 and botocore": ("boto3", "botocore", "s3transfer", "urllib3", "dateutil", "jmespath"),
    "Powertools": ("aws_lambda_powertools",),
    "Pydantic": ("pydantic", "pydantic_core", "annotated_types", "typing_inspection"),
    "PynamoDB": ("pynamodb",),
    "leaksweep": ("leaksweep",),
}
_OTHER = "standard library and the rest"


def run(rig):
    with Stack(rig, latency=0) as stack:
        cluster = fleet.launch(stack, fleet.invent(HOME, 1))
        stack.post(f"/v1/intents/{cluster.id}/hold")
        fleet.sweep_until_recorded(stack)
        renew = function_url.event(
            f"/v1/intents/{cluster.id}/renew", json.dumps({"token": cluster.token})
        )
        stock = str(Path(botocore.__file__).parent / "data")
        subjects = {
            BARE: (_bare(stack, AWS_DATA_PATH=stock), {}, lambda result: result == "ec2"),
            TRIMMED: (_bare(stack), {}, lambda result: result == "ec2"),
            "api": (stack.api, renew, lambda result: result["statusCode"] == 200),
            "sweeper": (stack.sweeper, {}, lambda r: r["complete"] and not r["probe_error"]),
        }
        samples = defaultdict(list)
        for _ in range(rig.size(15, 3)):
            for name, subject in subjects.items():
                samples[name].append(_start(*subject))
        imports = {name: _imports(stack, name, subjects[name][1]) for name in LIMITS}

    took = {
        name: {key: median(sample[key] for sample in each) for key in each[0]}
        for name, each in samples.items()
    }
    result = Result(raw={"samples": samples, "imports": imports})
    result.figures = {name: figures for name, figures in took.items() if name != BARE}
    result.tables["cold-start"] = [["", *took[BARE]]] + [
        [name, *map(round, figures.values())] for name, figures in took.items()
    ]
    result.tables["imports"] = [["import time, ms", *imports]] + [
        [group, *(number(round(each[group])) for each in imports.values())]
        for group in (*_PACKAGES, _OTHER)
    ]
    for name, limit in LIMITS.items():
        ratio = took[name]["wall ms"] / took[BARE]["wall ms"]
        work = f"Cold start of the {name} function, divided by that of bare boto3"
        result.at_most(work, ratio, limit)
    return result


def _bare(stack, **env):
    rig = stack.rig
    directories = f"{rig.artifact}:{HERE / 'inside'}"
    log = rig.scratch / "bare.log"
    bare = Function(rig.lambda_python, directories, "bare_boto3.handler", env, 30, log)
    stack.callback(bare.stop)
    return bare


def _start(function, event, worked):
    function.stop()
    (first, cold), (second, warm) = function.invoke(event), function.invoke(event)
    assert worked(first) and worked(second), first
    wall, cpu = cold.wall - warm.wall, cold.cpu - warm.cpu
    return {"wall ms": wall * 1000, "CPU ms": cpu * 1000, "peak MiB": cold.peak}


def _imports(stack, name, event):
    """Return the milliseconds that `-X importtime` gives each group of packages."""
    function = stack.function(name, ["-X", "importtime"])
    function.invoke(event)
    groups = {package: group for group, packages in _PACKAGES.items() for package in packages}
    spent = Counter()
    for micros, package in re.findall(r"time: +(\d+) \|.*\| +(\w+)", function.log.read_text()):
        spent[groups.get(package, _OTHER)] += int(micros) / 1000
    assert spent["leaksweep"], "no import was timed"
    return spent

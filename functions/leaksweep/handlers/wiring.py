"""Builds the services from the environment."""

import json
import os
import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from leaksweep.client.transport import Transport
from leaksweep.cloud.accounts import Clouds
from leaksweep.cloud.calls import Clients, Clock, explain
from leaksweep.cloud.clients import BotoClients
from leaksweep.cloud.messaging import Queues, Topics
from leaksweep.domain import settings
from leaksweep.domain.errors import Unavailable
from leaksweep.service.context import Parallel, Services, in_threads
from leaksweep.store.store import Store

MANUAL_SWEEP = {"leaksweep": "sweep"}


class SystemClock:
    def now(self) -> float:
        return round(time.time(), 3)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def build(
    env: Mapping[str, str],
    *,
    clients: Clients | None = None,
    clock: Clock | None = None,
    probe: Callable[[], object] | None = None,
    sweep_now: Callable[[], dict[str, Any]] | None = None,
    parallel: Parallel = in_threads,
) -> Services:
    """Wire the services to AWS, or to whatever is given in its place."""

    def value(name: str, default: str = "") -> str:
        return env.get(f"LEAKSWEEP_{name.upper()}") or default

    chosen = settings.Settings.parse({name: value(name) for name in settings.NAMES if value(name)})
    home = env.get("AWS_REGION") or env["AWS_DEFAULT_REGION"]
    clients, clock = clients or BotoClients(home), clock or SystemClock()
    topics = {name: arn for name in ("alerts", "events", "chat") if (arn := value(f"{name}_topic"))}
    hub = env["LEAKSWEEP_ACCOUNT"]
    return Services(
        settings=chosen,
        store=Store(env["LEAKSWEEP_TABLE"], clients("dynamodb", home, None), clock.sleep),
        clouds=Clouds(clients, clock, chosen, hub, home, value("partition", "aws")),
        queues=Queues(clients, home, value("teardown_queue"), value("sweep_queue")),
        topics=Topics(clients, home, topics),
        clock=clock,
        probe=probe or _prober(value("url"), home),
        sweep_now=sweep_now or _invoker(clients, home, value("sweeper_function")),
        parallel=parallel,
        stack=value("stack", "leaksweep"),
        teardown_role=value("teardown_role"),
        gauges=value("gauges").lower() == "true",
    )


@cache
def deployed() -> Services:
    """Return this Lambda's services, built on its first invocation."""
    return build(os.environ)


def _prober(url: str, region: str) -> Callable[[], object]:
    transport = cache(lambda: Transport(url, region=region))
    return lambda: transport().call("POST", "/v1/probe", {}, patience=5)


def _invoker(clients: Clients, region: str, function: str) -> Callable[[], dict[str, Any]]:
    def invoke() -> dict[str, Any]:
        try:
            reply = clients("lambda", region, None).invoke(
                FunctionName=function, Payload=json.dumps(MANUAL_SWEEP)
            )
            report: dict[str, Any] = json.load(reply["Payload"])
        except Exception as error:
            raise Unavailable(f"the sweeper could not be run: {explain(error)}") from error
        if reply.get("FunctionError"):
            raise Unavailable(f"the sweep failed: {report.get('errorMessage')}")
        return report

    return invoke

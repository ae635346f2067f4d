"""Wraps SkyPilot's AWS provisioner. SkyPilot uses its own for anything not defined here."""

# mypy: disable-error-code="import-not-found"

import dataclasses
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from botocore.exceptions import BotoCoreError, ClientError, WaiterError
from sky import exceptions, sky_logging
from sky.adaptors import aws
from sky.provision import aws as builtin
from sky.provision import common, constants
from sky.utils.status_lib import ClusterStatus

from leaksweep.client.api import Api, View
from leaksweep.client.client import Client
from leaksweep.client.errors import InvalidInput, LeaksweepError, Refused, TeardownFailed
from leaksweep.client.launch import Launch
from leaksweep.domain.basics.options import parse_max_ttl
from leaksweep.domain.basics.replies import IntentView
from leaksweep.domain.observe.resources import DOWN
from leaksweep.integrations.job import Job, withdraw
from leaksweep.integrations.skypilot import fence, lifetime
from leaksweep.integrations.skypilot.fence import Fence, note_ended
from leaksweep.integrations.skypilot.lifetime import Lifetime
from leaksweep.tagger import operations, tags

_log = sky_logging.init_logger("sky.leaksweep")
_ALIVE = ["pending", "running", "stopping", "stopped"]
# Seconds to wait for EC2 to list new instances. SkyPilot itself allows about as long.
_PAUSES = (1, 2, 3)


class LaunchStopped(common.StopFailoverError, exceptions.NoClusterLaunchedError):  # type: ignore[misc]
    """Stops a launch that leaksweep refused, or whose teardown it could not confirm.

    `StopFailoverError` keeps SkyPilot from trying another region. `NoClusterLaunchedError` keeps it
    from terminating the instances that have the cluster's name.
    """


@dataclasses.dataclass(frozen=True)
class _Cluster:
    region: str
    nodes: int
    is_controller: bool


class Provisioner:
    def __init__(
        self, connect: Callable[..., Client], default: Lifetime, contact: str, strict: bool
    ) -> None:
        self._connect, self._default = connect, default
        self._contact, self._strict = contact, strict

    def run_instances(
        self, region: str, cluster_name: str, cluster_name_on_cloud: str, config: Any
    ) -> Any:
        name = cluster_name_on_cloud
        job = self._job(name)
        screen = Fence(job.api)

        def on_teardown(launch: Launch) -> None:
            fence.note_ended(launch.id)
            if launch.view["keep_disks"] == "off":
                _terminate(region, launch.instances)
            if launch.view["needs_approval"]:  # The stack may have looked first, and shut the gate.
                with suppress(LeaksweepError):
                    job.api.status(launch.id, refresh=True)

        try:
            asked = lifetime.of(cluster_name, config.node_config, self._default)
            cluster = _Cluster(region, config.count, lifetime.is_controller(cluster_name))
            opened = self._open(job, screen, cluster, asked)
            if opened is None:
                with fence.after("DescribeInstances", screen.hide):
                    return builtin.run_instances(region, cluster_name, name, config)
            screen.trust(opened["id"])
            # SkyPilot never fails over from a cluster that has been up.
            failover = not opened["joined"]
            with job.launch(opened, failover=failover, on_teardown=on_teardown) as launch:
                return _provision(launch, screen, region, cluster_name, config)
        except LeaksweepError as error:
            notes = "".join(f". {note}" for note in getattr(error, "__notes__", ()))
            raise LaunchStopped(f"leaksweep: {error}{notes}") from error

    def terminate_instances(
        self, cluster_name_on_cloud: str, provider_config: Any = None, worker_only: bool = False
    ) -> None:
        def terminate() -> None:
            with fence.after("DescribeInstances", Fence(self._client()).hide_unsaved):
                builtin.terminate_instances(cluster_name_on_cloud, provider_config, worker_only)

        if worker_only:
            terminate()
            return
        # Let SkyPilot terminate first, so that this also works in report mode.
        try:
            terminate()
        except Exception:
            if not self._end(cluster_name_on_cloud, provider_config["region"]):
                raise
            terminate()
        else:
            self._end(cluster_name_on_cloud, provider_config["region"])

    def wait_instances(self, *args: Any, **kwargs: Any) -> Any:
        return self._fenced(builtin.wait_instances, *args, **kwargs)

    def query_instances(self, *args: Any, **kwargs: Any) -> Any:
        return self._fenced(builtin.query_instances, *args, **kwargs)

    def get_cluster_info(self, *args: Any, **kwargs: Any) -> Any:
        return self._fenced(builtin.get_cluster_info, *args, **kwargs)

    def _fenced(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with fence.after("DescribeInstances", Fence(self._client()).hide_if_mixed):
            return function(*args, **kwargs)

    def _client(self) -> Client:
        """Make a new client each time, since credentials expire and workspaces have their own."""
        return self._connect(profile=aws.get_workspace_profile())

    def _job(self, name: str) -> Job:
        return Job(self._client(), name, self._strict, _warn, partial(_log.info, "leaksweep: %s"))

    def _open(
        self, job: Job, screen: Fence, cluster: _Cluster, asked: Lifetime
    ) -> IntentView | None:
        """Return the cluster's intent, or warn and return None if it is to have none."""
        name, region = job.name, cluster.region
        try:
            with job.despite_outage():
                current = job.ask(partial(job.api.find, name))
                way = choose(job.api, screen, current, region, _tags(name, region))
                if way != "leave":
                    return self._open_within_limit(job, cluster, asked, way)
                advice = "" if cluster.is_controller else ": see `leaksweep adopt`"
                _warn(f"{name} was made without leaksweep, and is not covered{advice}")
                return None
        except InvalidInput as error:
            # Most likely a region that is not watched, so SkyPilot may try its next one.
            _warn(str(error))
            raise exceptions.NoClusterLaunchedError(f"leaksweep: {error}") from error
        screen.offline = True
        return None

    def _open_within_limit(
        self, job: Job, cluster: _Cluster, asked: Lifetime, way: str
    ) -> IntentView | None:
        most = job.ask(job.api.info)["settings"]["max_ttl"]
        limit, joining = parse_max_ttl(most), way == "join"
        exempt = cluster.is_controller and limit < math.inf
        if exempt and way == "open":
            _warn(
                f"{job.name} is a controller, which must never expire, and the stack's MaxTtl is "
                f"{most}. It gets no intent, so nothing will tear it down if it leaks"
            )
            return None
        # A relaunch applies what it asks for, so it must not ask for a default that nobody chose.
        chosen = asked if joining else lifetime.for_new_cluster(limit, job.name, asked)
        where = {"regions": [cluster.region], "nodes": cluster.nodes, "contact": self._contact}
        opened = job.open({**where, **chosen.arguments(), "reuse": joining})
        if opened["joined"]:
            return opened
        if joining or exempt:
            withdraw(job.api, opened, "the name came free after it was looked up")
            raise Refused(f"the intent of {job.name} has just ended: launch it again", "ended")
        if asked.ttl is None and limit < math.inf:
            _warn(lifetime.defaulted(opened, limit))
        return opened

    def _end(self, name: str, region: str) -> bool:
        """End the cluster's intent and wait at its gate. Tell whether there was one."""
        job = self._job(name)
        try:
            view = job.ask(partial(job.api.find, name))
            if view is None or region not in view["regions"] or view["gate"] == "open":
                return False
            job.api.down(view["id"], reason="SkyPilot terminated the cluster")
        except LeaksweepError as error:
            if self._strict or isinstance(error, TeardownFailed):
                raise
            _warn(f"WARNING: the intent of {name} was not ended: {error}")
            return False
        fence.note_ended(view["id"])
        return True


def _provision(launch: Launch, screen: Fence, region: str, cluster_name: str, config: Any) -> Any:
    """Launch, and wait until EC2 shows the nodes: until then SkyPilot could lose track of them."""
    # The tag goes in TagSpecifications, because putting it in config.tags breaks a restart.
    # Network interfaces are left untagged, because SkyPilot's role may not tag them.
    tagged = tags.specified(config.node_config, ["instance", "volume"], launch.id)
    config = dataclasses.replace(config, node_config=tagged)

    def record(parsed: dict[str, Any], **_: object) -> None:
        launch.record(operations.launched(parsed))

    with fence.after("DescribeInstances", screen.hide), fence.after("RunInstances", record):
        result = builtin.run_instances(region, cluster_name, launch.name, config)
    launch.record(result.created_instance_ids)

    def wait() -> None:
        with fence.after("DescribeInstances", screen.hide):
            builtin.wait_instances(region, launch.name, ClusterStatus.UP)

    for pause in _PAUSES:
        with suppress(WaiterError, RuntimeError):
            wait()
            return result
        time.sleep(pause)
    wait()
    return result


def _tags(name: str, region: str) -> set[str]:
    filters = [
        {"Name": f"tag:{constants.TAG_RAY_CLUSTER_NAME}", "Values": [name]},
        {"Name": "instance-state-name", "Values": _ALIVE},
    ]
    pages = aws.client("ec2", region_name=region).get_paginator("describe_instances")
    nodes = pages.paginate(Filters=filters).search("Reservations[].Instances[]")
    return {fence.intent_of(node) for node in nodes}


def _terminate(region: str, instances: list[str]) -> None:
    """Terminate instances as SkyPilot would, so that the gate can open even in report mode."""
    if instances:
        with suppress(BotoCoreError, ClientError):  # The gate will show if this failed.
            aws.client("ec2", region_name=region).terminate_instances(InstanceIds=instances)


def _warn(message: str) -> None:
    _log.warning("leaksweep: %s", message)


def choose(
    api: Api, screen: Fence, current: View | None, region: str, tags: set[str]
) -> Literal["open", "join", "leave", "taken"]:
    """Decide whether to open a new intent, join the current one, or leave the cluster alone.

    `current` is the intent that has the cluster's name, if any. `tags` holds the value of the
    intent tag on each of the cluster's instances, with "" for an untagged one.

    A cluster that was made without leaksweep is left alone, since a new intent would cover only the
    instances that this launch adds. For a busy or blocked name the answer is "taken", and
    `Api.open` will refuse it with its usual message.
    """
    if current is None or current["gate"] == "open":
        if current:
            note_ended(current["id"])
        return "open" if all(screen.has_ended(tag) for tag in tags) else "leave"
    if current["state"] != "up":
        return "taken"
    if not tags and _retire(api, current):
        return "open"
    if region not in current["regions"]:
        raise Refused(
            f"{current['name']} is already up in {', '.join(current['regions'])}: "
            f"`leaksweep down {current['id']}` tears it down and frees the name",
            "exists",
            current["id"],
        )
    return "join"


def _retire(api: Api, intent: View) -> bool:
    """End the intent if all its instances were seen to terminate, and tell whether it ended.

    SkyPilot's autodown runs on the instance, so it leaves the intent live. A new cluster that
    joined that intent would inherit the rest of its ttl. An empty answer from EC2 is not proof,
    since EC2 can be slow to list instances.
    """
    view = api.status(intent["id"], refresh=True)
    nodes = view["instances"]
    if view["unreadable"] or view["locked_by"] or not nodes:
        return False
    if any(node["state"] not in DOWN for node in nodes):
        return False
    reason = "its nodes are gone, and SkyPilot is launching a new cluster of this name"
    return api.down(intent["id"], reason=reason, unless_held=True)["gate"] is not None

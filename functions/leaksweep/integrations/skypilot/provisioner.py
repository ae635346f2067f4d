"""Wraps SkyPilot's AWS provisioner. SkyPilot uses its own for anything not defined here."""

# mypy: disable-error-code="import-not-found"

import dataclasses
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError, WaiterError
from sky import exceptions, sky_logging
from sky.adaptors import aws
from sky.provision import aws as builtin
from sky.provision import common, constants
from sky.utils.status_lib import ClusterStatus

from leaksweep.client import attach, tagging
from leaksweep.client.api import View
from leaksweep.client.client import Client
from leaksweep.client.errors import InvalidInput, LeaksweepError, TeardownFailed, Unreachable
from leaksweep.client.launch import Launch
from leaksweep.integrations import outage
from leaksweep.integrations.skypilot import fence, lifetime, opening
from leaksweep.integrations.skypilot.fence import Fence

_log = sky_logging.init_logger("sky.leaksweep")
_ALIVE = ["pending", "running", "stopping", "stopped"]
# Seconds to wait for EC2 to list new instances. SkyPilot itself allows about as long.
_PAUSES = (1, 2, 3)


class LaunchStopped(common.StopFailoverError, exceptions.NoClusterLaunchedError):  # type: ignore[misc]
    """Stops a launch that leaksweep refused, or whose teardown it could not confirm.

    `StopFailoverError` keeps SkyPilot from trying another region. `NoClusterLaunchedError` keeps it
    from terminating the instances that have the cluster's name.
    """


class Provisioner:
    def __init__(
        self, connect: Callable[..., Client], ttl: str | None, contact: str, strict: bool
    ) -> None:
        self._connect, self._ttl, self._contact, self._strict = connect, ttl, contact, strict

    def run_instances(
        self, region: str, cluster_name: str, cluster_name_on_cloud: str, config: Any
    ) -> Any:
        client, name = self._client(), cluster_name_on_cloud
        screen = Fence(client)
        try:
            ttl = lifetime.of(cluster_name, config.node_config, self._ttl)
            opened = self._open(client, screen, name, region, ttl, config.count)
            if opened is None:
                with fence.after("DescribeInstances", screen.hide):
                    return builtin.run_instances(region, cluster_name, name, config)
            screen.trust(opened["id"])
            with Launch(client, opened, _warn) as launch:
                try:
                    return _provision(launch, screen, region, cluster_name, config)
                except BaseException:
                    if not launch.joined:
                        fence.note_ended(launch.id)
                        _terminate(region, launch.instances)
                    raise
        except LeaksweepError as error:
            notes = "".join(f". {note}" for note in getattr(error, "__notes__", ()))
            raise LaunchStopped(f"leaksweep: {error}{notes}") from error

    def terminate_instances(
        self, cluster_name_on_cloud: str, provider_config: Any = None, worker_only: bool = False
    ) -> None:
        terminate = partial(
            builtin.terminate_instances, cluster_name_on_cloud, provider_config, worker_only
        )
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

    def _find(self, client: Client, name: str) -> View | None:
        return client.find(name) if self._strict else outage.briefly(partial(client.find, name))

    def _open(
        self, client: Client, screen: Fence, name: str, region: str, ttl: str | None, nodes: int
    ) -> View | None:
        def open_intent(reuse: bool) -> View:
            ask = partial(
                client.open,
                name,
                regions=[region],
                ttl=ttl,
                forever=ttl is None,
                nodes=nodes,
                reuse=reuse,
                contact=self._contact,
            )
            return ask() if self._strict else outage.briefly(ask, partial(outage.withdraw, client))

        try:
            current = self._find(client, name)
            way = opening.choose(client, screen, current, region, _tags(name, region))
            opened = None if way == "leave" else open_intent(reuse=way == "join")
        except Unreachable as error:
            if self._strict:
                raise
            _warn(outage.unprotected(name, error))
            screen.offline = True
            return None
        except InvalidInput as error:
            # Most likely a region that is not watched, so SkyPilot may try its next one.
            _warn(str(error))
            raise exceptions.NoClusterLaunchedError(f"leaksweep: {error}") from error
        if opened is None:
            _warn(f"{name} was made without leaksweep, and is not covered: see `leaksweep adopt`")
        return opened

    def _end(self, name: str, region: str) -> bool:
        """End the cluster's intent and wait at its gate. Tell whether there was one."""
        client = self._client()
        try:
            view = self._find(client, name)
            if view is None or region not in view["regions"] or view["gate"] == "open":
                return False
            client.down(view["id"], reason="SkyPilot terminated the cluster")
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
    theirs = config.node_config.get("TagSpecifications")
    tags = tagging.merged(theirs, ["instance", "volume"], launch.tags)
    config = dataclasses.replace(
        config, node_config=config.node_config | {"TagSpecifications": tags}
    )

    def record(parsed: dict[str, Any], **_: object) -> None:
        launch.record(attach.launched(parsed))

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

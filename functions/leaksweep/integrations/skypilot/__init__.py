"""The SkyPilot plugin. List `leaksweep.integrations.skypilot.Plugin` in ~/.sky/plugins.yaml."""

# mypy: disable-error-code="import-not-found"

from functools import partial

from sky import provision
from sky.server import plugins

from leaksweep.client.client import Client
from leaksweep.integrations.skypilot import lifetime
from leaksweep.integrations.skypilot.provisioner import Provisioner


class Plugin(plugins.BasePlugin):  # type: ignore[misc]
    """The leaksweep plugin for SkyPilot. Its arguments are the `parameters` in plugins.yaml."""

    name = "leaksweep"

    def __init__(
        self,
        stack: str | None = None,
        url: str | None = None,
        region: str | None = None,
        ttl: str | None = None,
        contact: str = "",
        strict: bool = False,
        on_expiry: str | None = None,
        keep_stopped: str | None = None,
        idle: str | None = None,
        keep_disks: str | None = None,
    ) -> None:
        connect = partial(Client, stack=stack, url=url, region=region, launcher="SkyPilot")
        default = lifetime.parse(ttl, on_expiry, keep_stopped, idle, keep_disks)
        self._provisioner = Provisioner(connect, default, contact, strict)

    def install(self, extension_context: object) -> None:
        provision.register_provisioner("aws", self._provisioner)

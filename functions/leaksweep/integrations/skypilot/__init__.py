"""The SkyPilot plugin. List `leaksweep.integrations.skypilot.Plugin` in ~/.sky/plugins.yaml."""

from leaksweep.integrations.skypilot.plugin import Plugin

__all__ = ["Plugin"]

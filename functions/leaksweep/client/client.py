"""The client that launchers use."""

from leaksweep.client.api import Api


class Client(Api):
    """Talks to one leaksweep stack."""

"""AWS clients with the caller's own credentials, for the commands that go to EC2 themselves."""

from typing import Any

from leaksweep.client.transport import credentials_of
from leaksweep.cloud.calls import Clients
from leaksweep.cloud.clients import BotoClients


def clients(session: Any) -> tuple[Clients, str]:
    """Return a client factory and the default region. Raise at once if there are no credentials."""
    credentials_of(session)
    home = (session.get_config_variable("region") or "us-east-1").strip().lower()
    return BotoClients(home, session), home

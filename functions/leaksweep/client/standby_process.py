"""The standby process. It renews an intent while its parent lives but sends no heartbeats.

After each heartbeat, the parent writes a line of JSON to standard input: the intent, its current
credentials, and the time at which the standby is to take over. botocore is loaded only then, so
that a standby which is never needed costs little.
"""

import json
import os
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from leaksweep.client.errors import AccessDenied
from leaksweep.client.heartbeat import is_final, patience_for, pause_for

Orders = dict[str, Any]

_WATCH = 0.2  # Seconds between checks that the parent lives.


def main(parent: int) -> None:
    # Move the pipe away from standard input, where a credential program could read it.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    inbox: SimpleQueue[Orders] = SimpleQueue()
    threading.Thread(target=_listen, args=[pipe, inbox], daemon=True).start()
    threading.Thread(target=_watch, args=[parent], daemon=True).start()
    orders = inbox.get()
    while True:
        try:
            orders = inbox.get(timeout=max(0, orders["due"] - time.monotonic()))
        except Empty:
            orders["due"] = _stand_in(orders)


def _listen(pipe: int, inbox: SimpleQueue[Orders]) -> None:
    with open(pipe, "rb") as lines:
        for line in lines:
            with suppress(ValueError):
                inbox.put(json.loads(line))
    os._exit(0)


def _watch(parent: int) -> None:
    """Exit when the parent dies. The pipe cannot tell, since forked children keep it open."""
    while os.getppid() == parent:
        time.sleep(_WATCH)
    os._exit(0)


def _stand_in(orders: Orders) -> float:
    """Send one heartbeat, and return the time of the next."""
    try:
        orders["lease"] = _renew(orders)
    except Exception as error:
        if is_final(error):
            raise SystemExit from None  # The parent's thread will get the same answer.
        return time.monotonic() + pause_for(orders["lease"], failed=True)
    return time.monotonic() + pause_for(orders["lease"])


def _renew(orders: Orders) -> float:
    try:
        return _send(orders)
    except AccessDenied:
        if not orders["provider"]:
            raise
    # The parent cannot refresh its credentials now, so ask the provider that it got them from.
    providers = _session(orders).get_component("credential_provider")
    orders["keys"] = providers.get_provider(orders["provider"]).load().get_frozen_credentials()[:3]
    return _send(orders)


def _send(orders: Orders) -> float:
    from leaksweep.client.api import Api

    session = _session(orders)
    session.set_credentials(*orders["keys"])
    url, region = orders["address"]
    api = Api(url=url, region=region, session=session)
    view = api.renew(orders["id"], orders["token"], patience=patience_for(orders["lease"]))
    return float(view["lease_seconds"])


def _session(orders: Orders) -> Any:
    import botocore.session

    session = botocore.session.get_session()
    for name, value in orders["settings"].items():
        session.set_config_variable(name, value)
    return session

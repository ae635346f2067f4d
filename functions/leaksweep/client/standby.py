"""Starts, informs and stops the standby: a process that sends heartbeats when the thread cannot.

A native call that holds the GIL stops every thread of this interpreter, so only another process can
keep the intent alive meanwhile. `standby_process.py` is what that process runs.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from botocore.credentials import RefreshableCredentials

from leaksweep.client.api import Api, View

# The arguments are this process's id and its import path. Secrets go only through the pipe.
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from leaksweep.client.standby_process import main; main(int(sys.argv[1]))"
)


class Standby:
    """The standby of one intent. If it cannot run, this warns once and never raises."""

    def __init__(self, api: Api, opened: View, warn: Callable[[str], object]) -> None:
        self._api, self._opened, self._warn = api, opened, warn
        self._guard = threading.Lock()
        self._child: _Child | None = None
        self._stopped = self._warned = False
        self._signing: dict[str, Any] = {}

    def expect(self, pause: float, lease: float) -> None:
        """Have the standby take over if it hears nothing for half as long again as `pause`."""
        due = time.monotonic() + 1.5 * pause
        with suppress(Exception):  # The thread reports bad credentials. Keep the last good ones.
            self._signing = _signing(self._api)
        intent = {"id": self._opened["id"], "token": self._opened["token"]}
        try:
            self._send({**intent, **self._signing, "lease": lease, "due": due})
        except Exception as error:
            if not self._warned:
                self._warned = True
                self._warn(
                    f"WARNING: only a thread sends heartbeats for {self._opened['name']}, since no "
                    f"standby process can run: {error}. A native call that holds the GIL for "
                    "longer than the lease could get the cluster torn down"
                )

    def stop(self) -> None:
        with self._guard:
            self._stopped = True
            self._dismiss()

    def _send(self, orders: dict[str, Any]) -> None:
        with self._guard:
            if self._stopped:
                return
            code = self._child.process.poll() if self._child else None
            if code is not None:
                self._dismiss()
            self._child = self._child or _Child()
            self._child.send(orders)
        if code is not None and code > 0:  # One that was merely killed is replaced in silence.
            raise ChildProcessError(f"it exited with {code}")

    def _dismiss(self) -> None:
        child, self._child = self._child, None
        if child:
            child.close()


class _Child:
    """One standby process, and the pipe to it."""

    def __init__(self) -> None:
        path = [each for each in sys.path if isinstance(each, str)]
        command = [_interpreter(), "-c", _PROGRAM, str(os.getpid()), *path]
        reading, self._writing = os.pipe()
        with ExitStack() as undo:
            # Keep the reading end open too, so that a dead standby never causes a SIGPIPE here.
            undo.callback(os.close, reading)
            undo.callback(os.close, self._writing)
            os.set_blocking(self._writing, False)
            self.process = subprocess.Popen(
                command,
                stdin=reading,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C and Ctrl-Z are not meant for it.
            )
            undo.callback(self.process.wait)
            undo.callback(self.process.kill)
            self.close = undo.pop_all().close

    def send(self, orders: dict[str, Any]) -> None:
        # A full pipe may cut a line short, so each one also starts with a line break.
        with suppress(BlockingIOError):
            os.write(self._writing, f"\n{json.dumps(orders)}\n".encode())


def _interpreter() -> str:
    """Return Python's own program. Starting the program that embeds it could do anything."""
    if os.name != "posix":
        raise OSError("this system is not supported")
    program = os.path.basename(sys.executable or "").lower()
    if getattr(sys, "frozen", False) or not any(name in program for name in ("python", "pypy")):
        raise OSError("this Python is frozen or embedded in another program")
    return sys.executable


def _signing(api: Api) -> dict[str, Any]:
    """Return all that another process needs to sign and send requests as `api` does."""
    session = api.session
    credentials = session.get_credentials()
    keys = credentials.get_frozen_credentials()
    settings = session.instance_variables() | {
        "ca_bundle": session.get_config_variable("ca_bundle")
    }
    return {
        "address": api.address,
        "keys": [keys.access_key, keys.secret_key, keys.token],
        "provider": credentials.method if isinstance(credentials, RefreshableCredentials) else None,
        "settings": {name: value for name, value in settings.items() if isinstance(value, str)},
    }

"""The run, as one of its command's processes sees it.

The run keeps a lock on a file, its journal, for as long as the command runs. A process tags only
while that lock is held, and tells the run things by adding lines to the file.
"""

from __future__ import annotations

import fcntl
import json
import os
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from io import FileIO  # The program's tests may have replaced `open`.
from typing import Any
from urllib.parse import urlsplit

from . import claims, processes, tags
from .claims import Call, Claim
from .keeping import Keeper


class Run:
    def __init__(self, description: str) -> None:
        run = json.loads(description)
        self.id: str = run["id"]
        self.name: str = run["name"]
        self.account: str = run["account"]
        self.regions: list[str] = run["regions"]
        self._kinds, self._session, self._journal = run["kinds"], run["session"], run["journal"]
        self._ports, self._keeper = run["ports"], Keeper(self, self._unasked)
        self._tagged: set[str] = set()
        self._read = 0

    def claim(self, call: Call) -> Claim | None:
        named = tags.intents_named(call.params)
        if named - {self.id} or is_mocked(call.client, call.operation, self._ports):
            return None
        running, in_job = self._is_running(), processes.belongs_to(self._session)
        if running and in_job:
            return replace(claims.everything(self, self._kinds), unasked=self._note)
        if running and not named:
            return claims.of_daemon(self)
        # A run that was killed leaves its journal behind, and its command may still be at work.
        if in_job and not named and os.path.exists(self._journal):
            return Claim(self, (), "the run is over")
        return None

    def keeper(self, client: Any, operation: str) -> Keeper | None:
        acts = self._is_running() and not is_mocked(client, operation, self._ports)
        return self._keeper if acts else None

    def record(self, instances: Iterable[str]) -> None:
        self._write({"instances": list(instances)})

    def warn(self, message: str) -> None:
        if self._is_running():
            self._write({"warning": message})
        else:
            with suppress(Exception):
                sys.stderr.write(f"leaksweep: {ascii(message)[1:-1]}\n")

    def _note(self, ids: list[str]) -> None:
        self._write({"unasked": ids})

    def _unasked(self) -> set[str]:
        """Return what any process of the run has tagged unasked. leaksweep itself sees all tags."""
        if "leaksweep" in sys.modules:
            return set()
        with suppress(OSError), FileIO(self._journal) as journal:
            start = journal.seek(self._read)
            whole = journal.read().rpartition(b"\n")[0]
            for line in whole.splitlines():
                with suppress(ValueError):
                    self._tagged.update(json.loads(line).get("unasked", ()))
            self._read = start + len(whole)
        return self._tagged

    def _is_running(self) -> bool:
        """The system releases the lock however the run ends, even by SIGKILL."""
        try:
            with FileIO(self._journal) as journal:
                fcntl.flock(journal, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def _write(self, entry: dict[str, object]) -> None:
        with suppress(OSError):
            descriptor = os.open(self._journal, os.O_WRONLY | os.O_APPEND)
            with FileIO(descriptor, "w") as journal:
                journal.write(json.dumps(entry).encode() + b"\n")


def is_mocked(client: Any, operation: str, ports: Collection[int | None]) -> bool:
    """Tell whether the program's own tests answer this call, in place of AWS.

    `ports` are those of the emulators that stand for AWS in the whole run.
    """
    with suppress(Exception):  # These are other libraries' insides. In doubt, the call is real.
        url = urlsplit(client.meta.endpoint_url)
        at_aws = ".amazonaws." in url.netloc
        if url.scheme == "http" and not at_aws and url.port not in ports:
            # AWS speaks HTTPS. But in a run on emulators, this may be a proxy in front of them.
            return not ports or "moto" in sys.modules
        service = client.meta.service_model
        event = f"{service.service_id.hyphenize()}.{operation}"
        find = client.meta.events._emitter._handlers.prefix_search
        if any(_is_stubber(each) for each in find(f"before-call.{event}")):
            return True
        if at_aws and any(_is_moto(each) for each in find(f"before-send.{event}")):
            config = sys.modules.get("moto.core.config")  # Older releases let nothing through.
            return not (
                config
                and (
                    config.passthrough_service(service.service_name)
                    or config.passthrough_url(f"{client.meta.endpoint_url}/")
                )
            )
    return False


def _is_stubber(handler: object) -> bool:
    return getattr(handler, "__qualname__", "").endswith("Stubber._get_response_handler")


def _is_moto(handler: Any) -> bool:
    return type(handler).__name__ == "BotocoreStubber" and handler.enabled

"""The job's side of tagging: the command's environment, and the journal that it writes."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from leaksweep.client.errors import InvalidInput, LeaksweepError
from leaksweep.client.launch import Launch
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.tagger import hook

STARTUP = str(Path(hook.__file__).with_name("startup"))
UNUSED = (
    "Automatic tagging reaches only Python programs that keep PYTHONPATH. Terraform, other "
    f"languages and an AWS CLI that is one frozen program must set {INTENT_TAG} themselves"
)


class Journal:
    """A private file, in which the command's processes say what they launched or could not tag."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._unfinished = b""
        self._deleted = False

    def environment(
        self, launch: Launch, inherited: Mapping[str, str], session: int | None = None
    ) -> dict[str, str]:
        """Return the variables that make the command's Python processes load the hook.

        `session` is the process session in which the command runs, if that is not the caller's.
        """
        run = {
            "id": launch.id,
            "name": launch.name,
            "account": launch.account,
            "regions": launch.regions,
            "kinds": launch.kinds,
            "session": os.getsid(0) if session is None else session,
            "ports": _emulator_ports(inherited),
            "journal": self._file.name,
        }
        path = os.pathsep.join(filter(None, [STARTUP, inherited.get("PYTHONPATH")]))
        return {hook.VARIABLE: json.dumps(run), "PYTHONPATH": path}

    def pass_on(self, launch: Launch) -> None:
        """Record the instances and give the warnings that were written since the last call."""
        *lines, self._unfinished = (self._unfinished + self._file.read()).split(b"\n")
        for line in lines:
            # A full disk can garble a line, and a program's mock of EC2 can make up odd ids.
            with suppress(ValueError, InvalidInput):
                entry = json.loads(line)
                if "warning" in entry:
                    launch.warn(entry["warning"])
                elif "instances" in entry:
                    launch.record(entry["instances"])
        if not self._deleted and not os.fstat(self._file.fileno()).st_nlink:
            self._deleted = True
            launch.warn(f"WARNING: {self._file.name} was deleted, so nothing more is tagged")

    def end(self) -> None:
        """Make every process of the command stop tagging."""
        import fcntl

        fcntl.flock(self._file, fcntl.LOCK_UN)


def _emulator_ports(environment: Mapping[str, str]) -> list[int | None]:
    """Return where the environment puts emulators in AWS's place, as `leaksweep local` does."""
    ports = []
    for name, url in environment.items():
        if name.startswith(("AWS_ENDPOINT_URL", "LEAKSWEEP_URL")) and url.startswith("http:"):
            with suppress(ValueError):
                ports.append(urlsplit(url).port)
    return ports


@contextmanager
def open_journal() -> Iterator[Journal]:
    """Open and lock a journal. Do this before opening the intent, since it may be refused."""
    if os.name != "posix":
        raise InvalidInput("tagging needs Linux or macOS: tag the resources yourself")
    if os.pathsep in STARTUP:
        raise InvalidInput(
            f"tagging cannot put {STARTUP} on PYTHONPATH: install leaksweep in a folder with "
            f"no {os.pathsep!r} in its path"
        )
    import fcntl

    try:
        file = tempfile.NamedTemporaryFile(prefix="leaksweep-run-", buffering=0)  # noqa: SIM115
        fcntl.flock(file, fcntl.LOCK_EX)
    except OSError as error:
        raise LeaksweepError(f"tagging needs a temporary file to lock: {error}") from error
    try:
        yield Journal(file)
    finally:
        with suppress(FileNotFoundError):  # The command may have emptied the temporary folder.
            file.close()

"""The private folder through which the two steps and the keeper talk to each other."""

import fcntl
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from leaksweep.integrations.github import workflow

# Files with JSON in them.
JOB = "job"  # From the main step: the steps' session, and how to tell that the job is over.
INTENT = "intent"  # From the keeper: the open intent, with its token.
OUTPUTS = "outputs"  # From the keeper, once later steps may launch: their outputs and variables.

# Empty files, which can be made even when the job has filled the disk. The post step makes one
# that is named after the job's status.
PASSED = "passed"
FAILED = "failed"


class Folder:
    """One use of the Action. Once `secret` is set, it is left out of every note."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.secret = ""
        # The steps tag while their journal is locked. It is the keeper's lock too, which the
        # keeper's supervisor holds even while it starts a new keeper.
        self.journal = path / "journal"

    def mark(self, name: str) -> None:
        (self.path / name).touch()

    def has(self, name: str) -> bool:
        return os.path.exists(self.path / name)

    def write(self, name: str, value: Any) -> None:
        """Write the file so that a reader sees all of it or none."""
        draft = self.path / f"draft-{name}"
        draft.touch(0o600)
        draft.write_text(json.dumps(value))
        draft.replace(self.path / name)

    def read(self, name: str) -> Any:
        return json.loads((self.path / name).read_text())

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def note(self, level: workflow.Level, message: str) -> None:
        """Leave a message for the next step of the Action to print. The keeper has no log."""
        text = message.replace(self.secret, "***") if self.secret else message
        with suppress(OSError):
            self.write(f"note-{time.time_ns()}", {"level": level, "text": text, "at": time.time()})

    def take_notes(self) -> list[dict[str, Any]]:
        """Return the notes, oldest first, and remove them."""
        names = sorted(path.name for path in self.path.glob("note-*"))
        notes = [self.read(name) for name in names]
        for name in names:
            self.remove(name)
        return notes

    def lock(self) -> int | None:
        """Return a descriptor that holds the keeper's lock, or None while a keeper has it."""
        descriptor = os.open(self.journal, os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return descriptor

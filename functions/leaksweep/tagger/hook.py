"""Where a Python process of a run begins. The rest is loaded when botocore is."""

from __future__ import annotations

import sys

from . import imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

# The run describes itself to its processes in this variable. sitecustomize.py has both names too.
VARIABLE = "LEAKSWEEP_AUTO_TAG"
PACKAGE = "_leaksweep_tagger"


def start(description: str) -> None:
    def cover(module: ModuleType) -> None:
        try:
            from . import clients, run

            job = run.Run(description)
            clients.cover(module, job.claim, job.keeper)
        except Exception as error:  # The program's import of botocore must still succeed.
            if sys.stderr:
                sys.stderr.write(f"leaksweep: WARNING: this process tags nothing: {error!r}\n")

    imports.on_client_modules(cover)

"""Where a Python process of a run begins. The rest is loaded when botocore is.

Every Python process of a run loads this module, so it imports almost nothing.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# The run describes itself to its processes in this variable. sitecustomize.py has both names too.
VARIABLE = "LEAKSWEEP_AUTO_TAG"
PACKAGE = "_leaksweep_tagger"

# The AWS CLI carries its own botocore.
_CLIENT_MODULES = ("botocore.client", "awscli.botocore.client", "aiobotocore.client")


def start(description: str) -> None:
    def cover(module: ModuleType) -> None:
        try:
            from . import clients, run

            job = run.Run(description)
            clients.cover(module, job.claim, job.keeper)
        except Exception as error:  # The program's import of botocore must still succeed.
            if sys.stderr:
                sys.stderr.write(f"leaksweep: WARNING: this process tags nothing: {error!r}\n")

    on_client_modules(cover)


def on_client_modules(act: Callable[[ModuleType], None]) -> None:
    """Call `act` with each such module that is loaded now, and with each that is loaded later."""
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder(act))
    for name in _CLIENT_MODULES:
        if name in sys.modules:
            __import__(name)  # This waits if another thread is still importing it.
            act(sys.modules[name])


class _Finder:
    """Lets the other finders find the module, and adds a step to its loading."""

    def __init__(self, act: Callable[[ModuleType], None]) -> None:
        self._act = act
        self._finding: set[str] = set()

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if fullname not in _CLIENT_MODULES or fullname in self._finding:
            return None
        # importlib.util.find_spec would import the parent package, which can deadlock here.
        finders = [each for each in sys.meta_path if hasattr(each, "find_spec")]
        self._finding.add(fullname)
        try:
            spec = next(filter(None, (f.find_spec(fullname, path, target) for f in finders)), None)
        finally:
            self._finding.discard(fullname)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader, self._act)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, act: Callable[[ModuleType], None]) -> None:
        self._loader, self._act = loader, act

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        self._act(module)

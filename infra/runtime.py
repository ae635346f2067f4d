"""Find, or install, a Python of the version that the functions run on."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

VERSION = "3.13"


def find() -> Path | None:
    return next((python for python in _candidates() if _is_runtime(python)), None)


def obtain(prefix: Path, uv: str) -> Path:
    """Return one from this machine, or from `prefix`, where it is installed if need be."""
    installed = filter(_is_runtime, prefix.glob(f"**/bin/python{VERSION}"))
    return find() or next(installed, None) or install(prefix, uv)


def _candidates() -> Iterator[Path]:
    yield Path(sys.executable)
    for directory in os.get_exec_path():
        yield Path(directory, f"python{VERSION}")
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from sorted(pyenv.glob(f"versions/{VERSION}*/bin/python"), reverse=True)


def _is_runtime(python: Path) -> bool:
    """Ask the program itself: a pyenv shim is on PATH even when it cannot run."""
    if not os.access(python, os.X_OK):
        return False
    script = "import sys; print(sys.implementation.cache_tag)"
    command = [str(python), "-I", "-c", script]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    return answer.stdout.strip() == f"cpython-{VERSION.replace('.', '')}"


def install(prefix: Path, uv: str) -> Path:
    if micromamba := shutil.which("micromamba"):
        command = [micromamba, "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge"]
        subprocess.run([*command, f"python={VERSION}"], stdout=sys.stderr, check=True)
    else:
        command = [uv, "python", "install", "--no-bin", "--install-dir", str(prefix)]
        subprocess.run([*command, VERSION], stdout=sys.stderr, check=True)
    return next(prefix.glob(f"**/bin/python{VERSION}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--uv", required=True, help="the uv executable")
    parser.add_argument("--prefix", required=True, type=Path, help="where to install one")
    arguments = parser.parse_args()
    print(obtain(arguments.prefix, arguments.uv))


if __name__ == "__main__":
    main()

"""The option --html, and the writing of its file."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from leaksweep.cli import terminal
from leaksweep.domain.basics.errors import BadInput
from leaksweep.domain.basics.text import quoted

Html = Annotated[
    Path | None,
    typer.Option(
        "--html",
        metavar="FILE",
        readable=False,
        help="Also write the result to this file, as one web page with charts and sortable tables. "
        "The page needs no network, so it can be mailed or printed. An existing file is replaced.",
    ),
]


def check(path: Path | None) -> None:
    """Refuse a file that could not be written. Call this before any slow work."""
    if path is None:
        return
    try:
        obstacle = _obstacle(path)
        if obstacle is None:
            with _draft(_target(path)):
                return
    except OSError as error:
        obstacle = error.strerror
    raise BadInput(f"--html cannot write {quoted(str(path))}: {obstacle}")


def save(path: Path, text: str) -> None:
    """Write the whole page or nothing, and say on standard error where it went."""
    target = _target(path)
    try:
        with _draft(target) as draft:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            draft.write_bytes(text.encode())
            draft.replace(target)
    except OSError as error:
        raise OSError(f"--html cannot write {quoted(str(path))}: {error.strerror}") from error
    terminal.warn(f"wrote the page to {target}")


@contextmanager
def saved_after(path: Path | None, page: Callable[[], str]) -> Iterator[None]:
    """Save the page after the block has printed, even if its reader left early, as `head` does."""
    try:
        yield
    except (BrokenPipeError, SystemExit):  # Rich answers a closed pipe by exiting.
        if path:
            save(path, page())
        raise
    if path:
        save(path, page())


def _target(path: Path) -> Path:
    """A shell leaves the ~ of --html=~/page.html as it is. A link is written through."""
    return Path(os.path.realpath(os.path.expanduser(path)))


def _obstacle(path: Path) -> str | None:
    target, example = _target(path), "give a file's name, such as leaks.html"
    if str(path).startswith("-"):
        return f"it looks like an option, so {example}"
    if target.is_dir():
        return f"it is a folder, so {example}"
    if path.exists() and not path.is_file():
        return f"it is a device or a pipe, so {example}"
    if not target.parent.is_dir():
        return f"there is no folder {quoted(str(target.parent))}"
    if target.exists() and not os.access(target, os.W_OK):
        return "it is read-only"
    return None


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """Yield a new, empty file beside the target, and remove it unless it was renamed."""
    draft = target.with_name(f".leaksweep-{os.urandom(6).hex()}")
    draft.touch(exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)

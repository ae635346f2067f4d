"""Tells a mutant that is broken code from one that lacks a guard. Any test fails on the first."""

import re
import subprocess
import sys
from pathlib import Path

from tests.mutants.edits import ROOT, edited, mutated, replaced_lines

# Of mypy's complaints, these count anywhere in the file, since a mutant may remove a definition.
_UNDEFINED = ("name-defined", "used-before-def", "attr-defined", "import-not-found")
# These count only in the replacement. Elsewhere, they may be just what the guard prevented.
_MISUSED = ("call-arg", "call-overload", "index", "operator", "union-attr")
_COMPLAINT = re.compile(r"^\S+__mutant(\d+)\.py:(\d+): error: (.*)  \[([\w-]+)\]$", re.MULTILINE)
_RAISED = re.compile(
    r'File "[^"]*/leaksweep/([^"]+)", line (\d+), in .*\n(?:    .*\n)*'
    r"((NameError|UnboundLocalError|AttributeError|TypeError): .*)"
)


def by_type_check(mutants):
    """Return mypy's complaint about each broken mutant, by name.

    The stack logs many exceptions and goes on, so a test's output may not show them. Each edited
    file is put beside its original under a new name, so that one run of mypy checks them all.
    """
    copies = [(each, *file) for each in mutants for file in edited(each.edits).items()]
    with mutated(()) as scratch:
        paths = []
        for number, (_, file, source) in enumerate(copies):
            paths.append(Path("leaksweep", file.replace(".py", f"__mutant{number}.py")))
            (scratch / paths[-1]).write_text(source)
        output = _mypy(scratch, paths)
    broken = {}
    for number, line, complaint, code in _COMPLAINT.findall(output):
        mutant, file, _ = copies[int(number)]
        is_replaced = (file, int(line)) in replaced_lines(mutant.edits)
        if code in _UNDEFINED or (code in _MISUSED and is_replaced):
            broken.setdefault(mutant.name, f"{file}:{line}: {complaint}")
    return broken


def _mypy(folder, paths):
    command = [sys.executable, "-m", "mypy", f"--config-file={ROOT / 'pyproject.toml'}", *paths]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if not re.search(r"^Success: |\(checked \d+ source files?\)$", done.stdout, re.MULTILINE):
        sys.exit(f"mypy could not check the mutants:\n{done.stdout}{done.stderr}")
    return done.stdout


def by_traceback(mutant, output):
    """Return the error that shows a mutant to be broken, where mypy knows no types."""
    for file, line, error, kind in _RAISED.findall(output):
        is_replaced = (file, int(line)) in replaced_lines(mutant.edits)
        if kind in ("NameError", "UnboundLocalError") or is_replaced:
            return f"{file}:{line}: {error}"
    return None

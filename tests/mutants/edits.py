"""Finds the code that a mutant replaces. It names a definition, so it survives a move."""

import ast
import shutil
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "functions" / "leaksweep"


@cache
def definitions():
    """Map each function, `Class.method`, class and constant to its files and spans."""
    found = defaultdict(list)
    for path in sorted(PACKAGE.rglob("*.py")):
        text = path.read_text()
        starts = [0]
        for line in text.split("\n"):
            starts.append(starts[-1] + len(line) + 1)
        for name, node in _named(ast.parse(text)):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            span = starts[first - 1], starts[node.end_lineno]
            found[name].append((str(path.relative_to(PACKAGE)), text, *span))
    return found


def _named(parent, prefix=""):
    for node in parent.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from _named(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and not prefix:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            yield from ((each.id, node) for each in ast.walk(target) if isinstance(each, ast.Name))


def _locate(name, code):
    """The code must begin in one definition of that name, and only once."""
    lead = len(code) - len(code.lstrip())
    places = [
        (file, at)
        for file, text, start, end in definitions()[name]
        for at in range(max(0, start - lead), end - lead)
        if text.startswith(code, at)
    ]
    assert len(places) == 1, f"{name} has this {len(places)} times: {code!r}"
    return places[0]


def _located(edits):
    return sorted((_locate(name, code), code, new) for name, code, new in edits)


def edited(edits):
    """Apply each (definition, code, replacement), and return the sources that change, by file."""
    sources = {}
    for (file, at), code, new in reversed(_located(edits)):
        text = sources.get(file) or (PACKAGE / file).read_text()
        sources[file] = text[:at] + new + text[at + len(code) :]
    return sources


def replaced_lines(edits):
    """Return the file and the number of each line that holds a replacement, after the edits."""
    lines, sources, growth = set(), edited(edits), defaultdict(int)
    for (file, at), code, new in _located(edits):
        start = at + growth[file] + len(new) - len(new.lstrip())
        first = sources[file].count("\n", 0, start) + 1
        lines |= {(file, first + each) for each in range(len(new.strip().splitlines()))}
        growth[file] += len(new) - len(code)
    return lines


@contextmanager
def mutated(edits):
    """Yield a folder for PYTHONPATH that holds a copy of the package, with these edits."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(PACKAGE, Path(scratch, "leaksweep"))
        for file, source in edited(edits).items():
            Path(scratch, "leaksweep", file).write_text(source)
        yield scratch

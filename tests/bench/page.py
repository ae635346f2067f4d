"""Writes the tables of docs/performance.md, between its markers."""

import re

from tests.bench.endpoints import ROOT
from tests.bench.results import markdown

PAGE = ROOT / "docs/performance.md"
_BLOCK = re.compile(r"<!-- bench:([\w-]+) -->\n.*?<!-- /bench -->", re.DOTALL)


def targets(results):
    rows = [row for result in results for row in result["targets"]]
    return [["what is measured", "target", "measured", ""], *rows]


def write(results):
    """`results` holds every scenario's, at full size."""
    tables = {name: rows for result in results for name, rows in result["tables"].items()}
    machine = {
        name: "; ".join(dict.fromkeys(result["machine"][name] for result in results))
        for name in results[0]["machine"]
    }
    tables |= {"targets": targets(results), "machine": [["", "measured on"], *machine.items()]}
    text = PAGE.read_text()
    if unmatched := tables.keys() ^ set(_BLOCK.findall(text)):
        raise SystemExit(f"{PAGE} and the bench disagree on these tables: {sorted(unmatched)}")

    def fill(block):
        return f"<!-- bench:{block[1]} -->\n\n{markdown(tables[block[1]])}\n\n<!-- /bench -->"

    PAGE.write_text(_BLOCK.sub(fill, text))

"""Writes the measured tables into the docs, between their markers."""

import re

from tests.bench.endpoints import ROOT
from tests.bench.results import markdown, targets_beside

PAGES = tuple(ROOT / f"docs/{name}.md" for name in ("performance", "idleness", "accounts"))
_BLOCK = re.compile(r"<!-- bench:([\w-]+) -->\n.*?<!-- /bench -->", re.DOTALL)


def targets(results):
    """The heading names the usual commit, and a figure of any other names its own."""
    commits = [each["before"]["build"][:7] for each in results if "before" in each]
    usual = max(commits, key=commits.count, default="")
    rows = [["what is measured", f"at {usual}" if usual else "before", "target", "now", ""]]
    for each in results:
        before = each.get("before", {"build": usual, "targets": [], "shares": {}})
        commit = before["build"][:7]
        for work, was, *rest in targets_beside(before, each):
            rows.append([work, f"{was} at {commit}" if was and commit != usual else was, *rest])
    return rows


def write(results):
    """`results` holds every scenario's, at full size."""
    tables = {name: rows for result in results for name, rows in result["tables"].items()}
    machine = {
        name: "; ".join(dict.fromkeys(result["machine"][name] for result in results))
        for name in results[0]["machine"]
    }
    tables |= {"targets": targets(results), "machine": [["", "measured on"], *machine.items()]}
    texts = {page: page.read_text() for page in PAGES}
    if unmatched := set(_BLOCK.findall("".join(texts.values()))) - tables.keys():
        raise SystemExit(
            f"The docs have tables that the bench did not measure: {sorted(unmatched)}"
        )

    def fill(block):
        return f"<!-- bench:{block[1]} -->\n\n{markdown(tables[block[1]])}\n\n<!-- /bench -->"

    for page, text in texts.items():
        page.write_text(_BLOCK.sub(fill, text))

"""Reads the examples out of the docs, so that tests run them as they are written."""

import re
import textwrap
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def examples(page: str, language: str, section: str | None = None) -> list[str]:
    """Return the code blocks of a page, or of one of its second-level sections."""
    text = (DOCS / page).read_text()
    if section:
        text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
    return code_blocks(text, language)


def code_blocks(text: str, language: str) -> list[str]:
    blocks = re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in blocks]

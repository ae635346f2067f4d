"""The types that screens pass to a `Page`. They are kept apart so that screens need no Rich."""

from dataclasses import dataclass

Cell = str | tuple[str, str]  # Text, or text and its style.


@dataclass(frozen=True)
class Column:
    title: str
    right: bool = False
    shrinks: bool = False  # Whether its cells may be cut short. Never set this for ids.
    needs: int = 0  # The column is left out on a terminal narrower than this.

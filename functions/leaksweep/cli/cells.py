"""What screens hand to a page. It is apart from the page so that they load without Rich."""

from dataclasses import dataclass

Cell = str | tuple[str, str]  # Text, or text and its style.


@dataclass(frozen=True)
class Column:
    title: str
    right: bool = False
    shrinks: bool = False  # Its cells may be cut short. Ids never are.
    needs: int = 0  # It is left out on a terminal narrower than this.

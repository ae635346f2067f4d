"""What sort of prices a cost is made of."""

from collections.abc import Iterable

BASIS = "on-demand list price"
SAMPLE_BASIS = "sample prices"


def basis_of(parts: Iterable[str | None]) -> str:
    """Say what a total's prices are, given what those of its parts are."""
    return SAMPLE_BASIS if SAMPLE_BASIS in parts else BASIS

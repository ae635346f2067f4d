"""What the simulation's mutants are made of."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    complaint: str  # What the oracle must say.
    edits: tuple  # Of (file, code, its replacement). Guards that back each other up all go.
    family: str = "teardowns"

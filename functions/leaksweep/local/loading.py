"""Spares start-up the garbage collector, which would walk moto's service models over and over."""

import gc


def begin() -> None:
    gc.disable()


def end() -> None:
    """What is loaded by now stays to the end, so no later collection needs to look at it."""
    gc.freeze()
    gc.enable()

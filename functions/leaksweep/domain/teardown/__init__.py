"""An ended intent's way to closing: the worker's attempts, and the gate."""

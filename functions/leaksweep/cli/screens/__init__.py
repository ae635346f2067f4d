"""Draws each kind of result on a `Page`."""

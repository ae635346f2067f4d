"""Adds an intent's tag to the AWS calls of code that knows nothing of leaksweep.

`Launch.attach` and `leaksweep run` both use this package. The latter loads it, under a private
name, into programs that do not have leaksweep installed. So it runs on Python 3.8, imports its own
modules by relative names, and imports nothing else of leaksweep.
"""

"""The guards in the code that runs a job under an intent."""

FILES = ()

GUARDS = []

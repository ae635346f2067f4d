"""Reads the cloud, for many intents in each call."""

"""Finds and lists intents, and keeps the index that makes this cheap."""

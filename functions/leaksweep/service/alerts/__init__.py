"""Publishes alerts, and subscribes people to them."""

"""The requests of launchers, owners and operators."""

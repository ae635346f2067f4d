"""Build and deployment helpers. All but `policies` need only the standard library."""

"""Build and deployment helpers. They need only the standard library."""

"""Build the bundled models."""

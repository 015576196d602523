"""Bundled models, icons and the sample photograph."""

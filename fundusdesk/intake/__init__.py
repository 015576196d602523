"""Where photographs come from, and whose each one is."""

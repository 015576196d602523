"""From photographs to probabilities, heat maps and verdicts."""

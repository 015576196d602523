"""FundusDesk checking itself: `doctor` for whether it works, and `speed` for how fast."""

ARCHIVE = 100_000
"""Photographs in a large clinic's store."""

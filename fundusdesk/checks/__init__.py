"""FundusDesk checking itself: `doctor` for whether it works, and `speed` for how fast."""

"""The Screening page: worklist, viewer and review."""

"""The Audit page: a clinic's figures for any dates."""

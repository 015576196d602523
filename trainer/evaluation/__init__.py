"""Metrics, protocols and the comparison of models."""

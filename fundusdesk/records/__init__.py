"""Exams, the store, and what is exported from them."""

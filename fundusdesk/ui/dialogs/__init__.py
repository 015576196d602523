"""Dialogs that belong to no one page."""

"""Recipes, the training loop and runs that can resume."""

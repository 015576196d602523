"""The stages that look at a photograph, and the verdict."""

"""The manual. A package, so that the wheel carries it for Help."""

"""What staff call the bundled models. Commands, tables and the records keep the short names."""

_PLAIN = {"eff": "Fast", "den": "Dense", "eff+den": "Fusion"}


def model_title(name: str) -> str:
    """Such as "Fast (eff)". A clinic's own model has only the name that it was given."""
    return f"{_PLAIN[name]} ({name})" if name in _PLAIN else name

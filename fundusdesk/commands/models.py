"""`fundusdesk models`."""

from pathlib import Path
from typing import Annotated

import typer

from fundusdesk.commands.console import say, show_table


def models(
    name: Annotated[str | None, typer.Argument(help="Show this model's card.")] = None,
    add: Annotated[Path | None, typer.Option(help="Add a model file to the list.")] = None,
    remove: Annotated[str | None, typer.Option(help="Remove a model that was added.")] = None,
) -> None:
    """List the models, or show one's card."""
    from fundusdesk.models import catalogue

    if add:
        say(f"Added {catalogue.add_model(add)}.")
    if remove:
        catalogue.remove_model(remove)
    if name:
        card = catalogue.find_model(name).card
        for paragraph in card.about():
            say(paragraph)
        show_table(
            ["figure", "value (95% interval)", "on"],
            [(f.name, f.text, f.data) for f in card.figures],
        )
        return
    rows = [
        (
            f"{listed} (default)" if listed == catalogue.DEFAULT_MODEL else listed,
            f"{model.path.stat().st_size / 1e6:.1f}",
            model.card.headline,
            model.card.description,
        )
        for listed, model in catalogue.list_models().items()
    ]
    show_table(["model", "MB", "on its test data", ""], rows)

"""The options that say what data to use and how to train on it, shared by four commands."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fundusdesk.commands.console import say
from fundusdesk.errors import UserError

if TYPE_CHECKING:
    from fundusdesk_trainer.data.sources import SourceSpec
    from fundusdesk_trainer.data.tasks import Task
    from fundusdesk_trainer.training.recipes import Recipe

Data = Annotated[list[Path] | None, typer.Argument(help="Folders or label files.")]
Images = Annotated[Path | None, typer.Option(help="Where the tables' photographs are.")]
Column = Annotated[
    list[str] | None, typer.Option(help="Name a table's columns, as image=File or findings=AMD.")
]
TaskKind = Annotated[
    Literal["auto", "dr", "grade", "glaucoma", "classes", "findings"],
    typer.Option("--task", help="What to learn."),
]
Rename = Annotated[
    list[str] | None, typer.Option(help="Map a class, as old=new. old= leaves it out.")
]
Healthy = Annotated[list[str] | None, typer.Option(help="A class that may read as routine.")]
Source = Annotated[list[str] | None, typer.Option(help="Use only this value of the source column.")]
PublishedSubset = Annotated[
    bool, typer.Option("--published-subset", help="Leave out eyes with another disease and no DR.")
]
RecipeName = Annotated[
    str, typer.Option("--recipe", help="quick, recommended, disc, steady or published.")
]
Epochs = Annotated[int | None, typer.Option(min=1, help="At most so many.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", help="Change a setting, as name=value.")
]
Weights = Annotated[
    Path | None, typer.Option(help="A folder of ImageNet weights, for offline use.")
]
Yes = Annotated[
    bool, typer.Option("--yes", help="Train even where the reading of the labels is in doubt.")
]
Seed = Annotated[int, typer.Option(min=0)]
Json = Annotated[Path | None, typer.Option("--json", help="Save everything as JSON.")]
Html = Annotated[Path | None, typer.Option(help="Save a page with pictures.")]


def source_specs(
    data: list[Path] | None, images: Path | None, column: list[str] | None
) -> tuple["SourceSpec", ...]:
    from fundusdesk_trainer.data.columns import Columns
    from fundusdesk_trainer.data.sources import SourceSpec

    if not data:
        raise UserError("Give at least one folder or label file.")
    named = _pairs(column)
    if unknown := {role for role, _ in named} - set(Columns.model_fields):
        raise UserError(f"{unknown.pop()!r} is no role. Roles: {', '.join(Columns.model_fields)}.")
    findings = tuple(name for role, name in named if role == "findings")
    columns = Columns(**{**dict(named), "findings": findings}) if named else None
    return tuple(
        SourceSpec(path=p.resolve(), images=images and images.resolve(), columns=columns)
        for p in data
    )


def task_from(
    kind: TaskKind,
    rename: list[str] | None,
    healthy: list[str] | None,
    source: list[str] | None,
    published_subset: bool,
) -> "Task":
    from fundusdesk_trainer.data.tasks import Task

    return Task(
        kind=kind,
        rename=dict(_pairs(rename)),
        healthy=tuple(healthy or Task().healthy),
        sources=tuple(source or ()),
        published_subset=published_subset,
    )


def recipe_from(name: str, arch: str, epochs: int | None, changes: list[str] | None) -> "Recipe":
    from fundusdesk_trainer.architectures import encoder_names
    from fundusdesk_trainer.training.recipes import find_recipe

    recipe = find_recipe(name, arch).changed(
        [*(changes or []), *([f"epochs={epochs}"] if epochs else [])]
    )
    encoder_names(arch)
    return recipe


def asking_if_in_doubt[Result](work: Callable[[bool], Result], confirmed: bool) -> Result:
    """`work` takes whether the labels are confirmed. At a terminal, a doubt is a question."""
    from fundusdesk_trainer.data.reading import UnconfirmedError

    try:
        return work(confirmed)
    except UnconfirmedError as error:
        if "WORLD_SIZE" in os.environ or not (sys.stdin and sys.stdin.isatty()):
            raise
        say(error)
        typer.confirm("Train on them as they were read?", abort=True)
        return work(True)


def _pairs(texts: list[str] | None) -> list[tuple[str, str]]:
    if bad := [text for text in texts or [] if "=" not in text]:
        raise UserError(f"Write {bad[0]!r} as name=value.")
    return [text.partition("=")[::2] for text in texts or []]

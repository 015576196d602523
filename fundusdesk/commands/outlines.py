"""`fundusdesk train-outlines` and `evaluate-outlines`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fundusdesk import outputs
from fundusdesk.commands.console import (
    DeviceOption,
    require_existing,
    say,
    show_table,
    showing_progress,
)
from fundusdesk.errors import UserError
from fundusdesk.progress import finish

Marked = Annotated[Path, typer.Argument(help="A folder with photographs, masks and labels.csv.")]


def train_outlines(
    subject: Annotated[Literal["lesions", "disc"], typer.Argument(help="What to outline.")],
    folder: Marked,
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    pool: Annotated[
        Path | None, typer.Option(help="Labelled photographs without masks, from other cameras.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0, help="4 on a GPU, and 75 on a processor.")
    ] = None,
    device: DeviceOption = "auto",
) -> None:
    """Train a network that outlines lesions, or the disc and its cup."""
    from fundusdesk.models.runners.devices import choose_device
    from fundusdesk_trainer.outlines.networks import UNTRAINED, Effort, save_network, train_network

    require_existing(filter(None, (folder, pool)))
    outputs.require_outputs((out, outputs.MODEL))
    chosen = choose_device(device)
    work = train_network(subject, folder, pool, chosen, Effort.on(chosen, minutes))
    with showing_progress() as listen:
        save_network(out, UNTRAINED[subject], finish(work, listen))
    say(f"Saved {out}")


def evaluate_outlines(
    model: Annotated[str, typer.Argument(help="lesions, disc, or a model file.")],
    folder: Marked,
    split: Annotated[str, typer.Option(help="The rows to score, or all.")] = "val",
    device: DeviceOption = "auto",
) -> None:
    """Score a network's outlines against masks."""
    from fundusdesk.analysis.outliner import DISC_MODEL, LESION_MODEL
    from fundusdesk.models.catalogue import bundled_path
    from fundusdesk.models.model_file import ModelFile
    from fundusdesk.models.runners.devices import choose_device
    from fundusdesk_trainer.outlines.scores import score_outlines

    path = bundled_path(model) if model in (LESION_MODEL, DISC_MODEL) else Path(model)
    require_existing([path, folder])
    rows = None if split == "all" else split
    work = score_outlines(ModelFile.open(path), folder, rows, choose_device(device))
    with showing_progress() as listen:
        figures = finish(work, listen)
    if not figures:
        raise UserError(f"No mask in {folder} outlines anything in full.")
    show_table(["on", "figure", "value"], [(f.data, f.name, f.text) for f in figures])

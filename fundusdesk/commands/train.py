"""`fundusdesk audit`, `train` and `bundle`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from fundusdesk import outputs
from fundusdesk.commands import data_options as options
from fundusdesk.commands.console import (
    DeviceOption,
    require_existing,
    say,
    show_table,
    showing_progress,
)
from fundusdesk.errors import UserError
from fundusdesk.progress import finish
from fundusdesk.saving import save_bytes

_EXAMPLES = 3


def audit(
    data: options.Data = None,
    json: options.Json = None,
    html: options.Html = None,
    images: options.Images = None,
    column: options.Column = None,
    task: options.TaskKind = "auto",
    rename: options.Rename = None,
    source: options.Source = None,
) -> None:
    """Find duplicates, conflicting labels, imbalance and camera shortcuts in labelled data."""
    from fundusdesk_trainer.data.audit import audit_dataset
    from fundusdesk_trainer.data.dataset import load_dataset

    specs = options.source_specs(data, images, column)
    outputs.require_outputs((json, outputs.AUDIT), (html, outputs.PAGE), inputs=data or ())
    with showing_progress() as listen:
        dataset = finish(
            load_dataset(specs, options.task_from(task, rename, None, source, False)), listen
        )
    found = audit_dataset(dataset)
    for line in dataset.reading.sources:
        say(line)
    show_table(["class", "photographs"], dataset.reading.classes)
    for line in dataset.reading.dropped_lines():
        say(line)
    for fault in found.faults:
        say(f"\n{'FAILURE' if fault.fails else 'Warning'}: {fault.title}. {fault.detail}")
        for files, captions in list(zip(fault.files, fault.captions, strict=True))[:_EXAMPLES]:
            say("  " + "; ".join(f"{f} ({c})" for f, c in zip(files[:2], captions, strict=False)))
    say(
        f"\n{found.photographs:,} photographs. "
        f"The data {'passed' if found.passed else 'failed'} its audit."
    )
    if json:
        save_bytes(json, found.model_dump_json(indent=2).encode())
    if html:
        from fundusdesk_trainer.evaluation.report import write_report

        write_report(html, "Audit", [], audit=found)


def train(
    out: Annotated[Path, typer.Option(help="The run's folder. Given alone, the run goes on.")],
    data: options.Data = None,
    arch: Annotated[
        str, typer.Option(help="res, eff, den, effb3, a+b, reseffb3 or timm names.")
    ] = "eff",
    recipe: options.RecipeName = "quick",
    epochs: options.Epochs = None,
    changes: options.Changes = None,
    settings: Annotated[
        Path | None, typer.Option(help="Repeat the run that this file describes.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The model's name; else the folder's.")] = None,
    images: options.Images = None,
    column: options.Column = None,
    task: options.TaskKind = "auto",
    rename: options.Rename = None,
    healthy: options.Healthy = None,
    source: options.Source = None,
    published_subset: options.PublishedSubset = False,
    weights: options.Weights = None,
    seed: options.Seed = 0,
    yes: options.Yes = False,
    device: DeviceOption = "auto",
    background: Annotated[
        bool, typer.Option("--background", help="Yield the processor to screening.")
    ] = False,
) -> None:
    """Train a model. It is saved as OUT/model.safetensors."""
    if background and hasattr(os, "nice"):
        os.nice(10)
    # Huge pages spare torch most of its page faults on Linux. It reads this when imported.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    from fundusdesk_trainer.training import run as training
    from fundusdesk_trainer.training.processes import is_leader
    from fundusdesk_trainer.training.run_folder import RunFolder
    from fundusdesk_trainer.training.settings import RunSettings

    run = RunFolder(out.resolve())
    if settings or (not data and run.settings.exists()):
        if data or epochs or changes:
            raise UserError("A settings file describes the whole run. Edit it to change anything.")
        chosen = RunSettings.load(settings or run.settings)
        chosen = chosen if device == "auto" else chosen.model_copy(update={"device": device})
    else:
        chosen = RunSettings(
            name=name or run.path.name,
            data=options.source_specs(data, images, column),
            task=options.task_from(task, rename, healthy, source, published_subset),
            arch=arch,
            recipe_name=recipe,
            recipe=options.recipe_from(recipe, arch, epochs, changes),
            seed=seed,
            device=device,
            weights=weights and weights.resolve(),
        )

    def work(confirmed: bool) -> None:
        with showing_progress() as listen:
            finish(training.train(chosen.model_copy(update={"confirmed": confirmed}), run), listen)

    options.asking_if_in_doubt(work, yes or chosen.confirmed)
    if is_leader():
        say(f"Saved {run.model} and {run.report}")


def bundle(
    pool: Annotated[Path, typer.Argument(help="The pool, with outside/ and outlines/ beside it.")],
    runs: Annotated[Path, typer.Option(help="Keeps each step, so that a build can go on.")],
    out: Annotated[Path, typer.Option(help="Where the models go.")],
    warm_start: Annotated[
        Path | None,
        typer.Option(help="Train the classifiers and the gate too, from these weights."),
    ] = None,
    device: DeviceOption = "auto",
) -> None:
    """Build the bundled models. For maintainers."""
    from fundusdesk_trainer.bundle.build import build_bundle

    require_existing(filter(None, (pool, warm_start)))
    for folder in (runs, out):
        outputs.require_folder(folder)
    with showing_progress() as listen:
        finish(build_bundle(pool.resolve().parent, warm_start, runs, out, device), listen)

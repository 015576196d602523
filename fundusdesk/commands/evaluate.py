"""`fundusdesk evaluate` and `benchmark`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fundusdesk import outputs
from fundusdesk.commands import data_options as options
from fundusdesk.commands.console import DeviceOption, say, show_table, showing_progress
from fundusdesk.errors import UserError
from fundusdesk.progress import finish
from fundusdesk.saving import save_bytes

Split = Annotated[Literal["val", "test"] | None, typer.Option(help="Only the data's own split.")]


def evaluate(
    model: Annotated[str, typer.Argument(help="A name from `fundusdesk models`, or a model file.")],
    data: options.Data = None,
    json: options.Json = None,
    html: options.Html = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Save a row for each photograph.")
    ] = None,
    split: Split = None,
    images: options.Images = None,
    column: options.Column = None,
    task: options.TaskKind = "auto",
    rename: options.Rename = None,
    healthy: options.Healthy = None,
    source: options.Source = None,
    published_subset: options.PublishedSubset = False,
    device: DeviceOption = "auto",
) -> None:
    """Measure a model on labelled photographs that it has not seen."""
    from fundusdesk.models.catalogue import find_model
    from fundusdesk.reports.wording import tally_text
    from fundusdesk_trainer.data.dataset import load_dataset
    from fundusdesk_trainer.evaluation.evaluate import evaluate_model, task_for, unseen_part

    chosen, specs = find_model(model), options.source_specs(data, images, column)
    reading = task_for([chosen], options.task_from(task, rename, healthy, source, published_subset))
    outputs.require_outputs(
        (json, outputs.EVALUATION),
        (html, outputs.PAGE),
        (predictions, outputs.PREDICTIONS),
        inputs=data or (),
    )
    with showing_progress() as listen:
        dataset, left_out = unseen_part(
            finish(load_dataset(specs, reading), listen), [chosen], split or ""
        )
        done = finish(
            evaluate_model(chosen, dataset, left_out, reading.healthy_classes, device), listen
        )
    evaluation, metrics = done.evaluation, done.evaluation.metrics
    for line in [*dataset.reading.lines(), *dataset.reading.doubts]:
        say(line)
    show_table(*metrics.output_table())
    say(f"Accuracy is of {metrics.task()}.")
    show_table(*metrics.class_table())
    for name, theirs in {**metrics.sources, "All": metrics}.items():
        say(f"{name}: {theirs.summary()}.")
    for figure in evaluation.by_result:
        if ":" not in figure.data:  # each source's are in the JSON
            say(f"{figure.name}: {figure.text}.")
    say(f"Results: {tally_text(evaluation.results)}.")
    say(f"Diseased eyes called routine: {evaluation.missed:,} of {evaluation.diseased:,}.")
    say(f"Left out {left_out:,} photographs that the model learned from.")
    if json:
        save_bytes(json, evaluation.model_dump_json(indent=2).encode())
    if predictions:
        done.predictions.save(predictions)
    if html:
        from fundusdesk_trainer.evaluation.gallery import worst_mistakes
        from fundusdesk_trainer.evaluation.report import Section, write_report

        section = Section("Evaluation", metrics, worst_mistakes(chosen, done.predictions))
        write_report(html, chosen.card.name, [section])


def benchmark(
    data: options.Data = None,
    out: Annotated[
        Path, typer.Option(help="The folder for tables, predictions and report.")
    ] = Path("benchmark"),
    model: Annotated[
        list[str] | None, typer.Option(help="Compare this model; all by default.")
    ] = None,
    arch: Annotated[
        list[str] | None, typer.Option(help="Train and compare this architecture.")
    ] = None,
    fusion: Annotated[list[str] | None, typer.Option(help="Try each fusion this way.")] = None,
    protocol: Annotated[Literal["runs", "folds", "cross", "sources"], typer.Option()] = "runs",
    trials: Annotated[
        int, typer.Option("--trials", "--runs", "--folds", min=1, help="Runs or folds.")
    ] = 5,
    paper_setup: Annotated[
        bool, typer.Option("--paper-setup", help="Also resize plainly and split by photograph.")
    ] = False,
    batch: Annotated[
        list[int] | None,
        typer.Option(min=1, help="Time this batch size; 1, 10, 100 and 1000 by default."),
    ] = None,
    recipe: options.RecipeName = "published",
    epochs: options.Epochs = None,
    changes: options.Changes = None,
    split: Split = None,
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
) -> None:
    """Compare models, or train architectures under a protocol and compare those."""
    from fundusdesk.models.catalogue import find_model, list_models
    from fundusdesk_trainer.benchmark import compare_architectures, compare_models
    from fundusdesk_trainer.evaluation.comparison import Comparison
    from fundusdesk_trainer.evaluation.cost import BATCH_SIZES
    from fundusdesk_trainer.training.processes import is_leader
    from fundusdesk_trainer.training.settings import RunSettings

    if model and arch:
        raise UserError("Give --model to compare models, or --arch to train them, not both.")
    specs = options.source_specs(data, images, column) if data or arch else ()
    reading = options.task_from(task, rename, healthy, source, published_subset)
    sizes = batch or BATCH_SIZES

    def train_and_compare(confirmed: bool) -> Comparison:
        candidates = [
            RunSettings(
                name=f"{one} {way}".strip(),
                data=specs,
                task=reading,
                arch=one,
                recipe_name=recipe,
                recipe=options.recipe_from(
                    recipe, one, epochs, [*(changes or []), *([f"fusion={way}"] if way else [])]
                ),
                seed=seed,
                device=device,
                weights=weights and weights.resolve(),
                confirmed=confirmed,
            )
            for one in arch or ()
            for way in (fusion if fusion and ("+" in one or one == "reseffb3") else [""])
        ]
        with showing_progress() as listen:
            work = compare_architectures(candidates, protocol, trials, out, sizes, paper_setup)
            return finish(work, listen)

    if arch:
        comparison = options.asking_if_in_doubt(train_and_compare, yes)
    else:
        models = [find_model(name) for name in model] if model else list(list_models().values())
        with showing_progress() as listen:
            work = compare_models(models, specs, reading, out, device, sizes, split or "")
            comparison = finish(work, listen)
    if is_leader():
        for line in [*comparison.reading, comparison.method]:
            say(line)
        show_table(*comparison.text_table())
        for line in comparison.difference_lines():
            say(line)
        say(f"Saved {out / 'comparison.csv'} and {out / 'report.html'}")

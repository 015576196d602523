"""Compare models that exist, or architectures under a protocol. A protocol can resume."""

import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fundusdesk import outputs
from fundusdesk.analysis.rules import Rules
from fundusdesk.errors import UserError
from fundusdesk.models.card import Card
from fundusdesk.models.model_file import ModelFile, save_model
from fundusdesk.progress import Notice, Progress
from fundusdesk.saving import atomic_path, save_bytes
from fundusdesk.workers import Device
from fundusdesk_trainer.data.audit import Audit, audit_dataset
from fundusdesk_trainer.data.dataset import Dataset, load_dataset
from fundusdesk_trainer.data.lineage import Lineage
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.splits import LEFT_OUT
from fundusdesk_trainer.data.tasks import Task
from fundusdesk_trainer.evaluation.comparison import Comparison, Row
from fundusdesk_trainer.evaluation.cost import measure_cost
from fundusdesk_trainer.evaluation.epoch import Epoch
from fundusdesk_trainer.evaluation.evaluate import evaluate_models, task_for, unseen_part
from fundusdesk_trainer.evaluation.gallery import worst_mistakes
from fundusdesk_trainer.evaluation.metrics import measure
from fundusdesk_trainer.evaluation.paired import differences
from fundusdesk_trainer.evaluation.predictions import Predictions
from fundusdesk_trainer.evaluation.protocols import (
    PROTOCOL_TITLES,
    Protocol,
    Trial,
    by_photograph,
    plan_trials,
)
from fundusdesk_trainer.evaluation.report import Section, write_report
from fundusdesk_trainer.training.fit import fit
from fundusdesk_trainer.training.loop import CHECKPOINT, Event
from fundusdesk_trainer.training.pixel_cache import drop_cached_pixels
from fundusdesk_trainer.training.processes import TrainingProcesses, join_processes
from fundusdesk_trainer.training.settings import RunSettings
from fundusdesk_trainer.training.starting_point import ancestors_of


def compare_models(
    models: Sequence[ModelFile],
    data: Sequence[SourceSpec],
    task: Task,
    out: Path,
    device: Device,
    batch_sizes: Sequence[int],
    split: str = "",
) -> Generator[Progress | Notice, None, Comparison]:
    """On photographs that none of them has seen. Without data, by cost alone."""
    comparison = Comparison(method="Cost alone.", rows=[Row(model=m.card.name) for m in models])
    sections, predictions = [], []
    tables = [
        out / f"predictions {number} {_file_name(model.card.name)}.csv"
        for number, model in enumerate(models, 1)
    ]
    _require_outputs(out, data, *tables)
    if data:
        dataset = yield from load_dataset(data, task_for(models, task))
        comparison.reading = dataset.reading.lines()
        dataset, left_out = unseen_part(dataset, models, split)
        evaluated = yield from evaluate_models(
            models, dataset, left_out, task.healthy_classes, device
        )
        comparison.method = (
            f"The task for all: {evaluated[0].evaluation.metrics.task()}. "
            f"{left_out:,} that a model has seen were left out."
        )
        for model, row, table, done in zip(models, comparison.rows, tables, evaluated, strict=True):
            done.predictions.save(table)
            row.trials.append(done.evaluation.metrics)
            predictions.append((row.model, done.predictions))
            sections.append(
                Section(row.model, row.trials[0], worst_mistakes(model, done.predictions))
            )
    for model, row in zip(models, comparison.rows, strict=True):
        row.cost = yield from measure_cost(model, device, batch_sizes)
    comparison.differences = [
        d for other in predictions[1:] for d in differences(*other, *predictions[0])
    ]
    _save(comparison, sections, out)
    return comparison


@dataclass(frozen=True)
class _Done:
    folder: Path
    predictions: Predictions
    epochs: list[Epoch]


def compare_architectures(
    candidates: Sequence[RunSettings],
    protocol: Protocol,
    count: int,
    out: Path,
    batch_sizes: Sequence[int],
    paper_setup: bool = False,
) -> Generator[Event, None, Comparison]:
    """The candidates share their data, task and seed, and so their splits."""
    first = candidates[0]
    _require_outputs(out, first.data)
    frozen = " on frozen encoders with cached features" * first.recipe.cached_features
    comparison = Comparison(
        method=f"{PROTOCOL_TITLES[protocol]}; {first.recipe_name} recipe{frozen}."
    )
    sections: list[Section] = []
    baselines: dict[str, tuple[str, Predictions]] = {}
    with join_processes(first.device) as processes:
        dataset = yield from processes.one_first(load_dataset(first.data, first.task))
        yield from map(Notice, dataset.reading.lines())
        if not (first.confirmed or any(out.glob("*/*/settings.json"))):
            dataset.reading.require_no_doubt()
        audit = audit_dataset(dataset, confirmed=True)
        for fault in audit.failures:
            yield Notice(f"Audit failure: {fault}.")
        for settings, data, label in _setups(candidates, dataset, paper_setup):
            rows: dict[str, list[_Done]] = {}
            for trial in plan_trials(data, protocol, count, first.recipe.shares, first.seed):
                setting = ", ".join(filter(None, [trial.row, label]))
                yield Notice(", ".join(filter(None, [settings.name, trial.name, label])))
                folder = out / _file_name(f"{settings.name} {label}") / _file_name(trial.name)
                done = yield from _trial(
                    settings, data, trial, folder, out, processes, keep_model=not rows
                )
                rows.setdefault(setting, []).append(done)
            if processes.rank:
                continue
            model = ModelFile.open(next(iter(rows.values()))[0].folder / "model.safetensors")
            cost = yield from measure_cost(model, first.device, batch_sizes)
            for setting, trials in rows.items():
                metrics = [measure(done.predictions, in_full=False) for done in trials]
                comparison.rows.append(
                    Row(model=settings.name, setting=setting, trials=metrics, cost=cost)
                )
                best = min(trials, key=lambda done: min(epoch.val["loss"] for epoch in done.epochs))
                title = f"{settings.name}, {setting or best.folder.name}"
                sections.append(Section(title, measure(best.predictions), epochs=best.epochs))
                own = (", ".join(filter(None, [settings.name, setting])), trials[0].predictions)
                if baselines.setdefault(setting, own) is not own:
                    comparison.differences += differences(*own, *baselines[setting])
        if not processes.rank:
            _save(comparison, sections, out, audit)
            drop_cached_pixels(out)
    return comparison


def _setups(
    candidates: Sequence[RunSettings], dataset: Dataset, paper_setup: bool
) -> Iterator[tuple[RunSettings, Dataset, str]]:
    for settings in candidates:
        yield settings, dataset, "leak-free" * paper_setup
        if paper_setup:
            plain = settings.model_copy(update={"recipe": settings.recipe.changed(["crop=frame"])})
            yield plain, by_photograph(dataset), "papers' set-up"


def _trial(
    settings: RunSettings,
    dataset: Dataset,
    trial: Trial,
    folder: Path,
    out: Path,
    processes: TrainingProcesses,
    keep_model: bool,
) -> Generator[Event, None, _Done]:
    settings = settings.model_copy(update={"seed": trial.seed})
    lineage = Lineage.of(ancestors_of(settings))
    splits = np.where(lineage.learned(dataset) & (trial.splits == "test"), LEFT_OUT, trial.splits)
    test = dataset.select(splits == "test")
    if not len(test):
        raise UserError(
            f"{trial.name} has no test photograph that the starting weights have not seen."
        )
    result, saved_settings = folder / "result.npz", folder / "settings.json"
    if saved_settings.exists() and not settings.same_run(RunSettings.load(saved_settings)):
        raise UserError(f"{out} holds a benchmark with other settings. Choose another folder.")
    if not result.exists():
        if not processes.rank:
            settings.save(saved_settings)
        fitted = yield from fit(settings, dataset, splits, folder, processes, cache_folder=out)
        if not processes.rank:
            if keep_model:
                tensors = lineage.with_run(dataset, splits).tensors()
                save_model(folder / "model.safetensors", fitted.card, fitted.network, tensors)
            fitted.test.save(folder / "predictions.csv")
            with atomic_path(result) as scratch, scratch.open("wb") as file:
                epochs = [epoch.model_dump_json() for epoch in fitted.epochs]
                ids = [known_as for known_as, _ in test.files]
                np.savez(
                    file,
                    card=fitted.card.model_dump_json(),
                    epochs=epochs,
                    ids=ids,
                    probabilities=fitted.test.probabilities,
                )
            (folder / CHECKPOINT).unlink()
        return _Done(folder, fitted.test, fitted.epochs)
    with np.load(result) as saved:
        if saved["ids"].tolist() != [known_as for known_as, _ in test.files]:
            raise UserError(
                f"The data has changed since the benchmark in {out} began. Choose another folder."
            )
        card = Card.model_validate_json(str(saved["card"]))
        predictions = Predictions(test, Rules.of(card), saved["probabilities"], card.output_names)
        return _Done(
            folder, predictions, [Epoch.model_validate_json(str(e)) for e in saved["epochs"]]
        )


def _require_outputs(out: Path, data: Sequence[SourceSpec], *predictions: Path) -> None:
    outputs.require_outputs(
        (out / "comparison.csv", outputs.COMPARISON_TABLE),
        (out / "comparison.json", outputs.COMPARISON),
        (out / "report.html", outputs.PAGE),
        *((table, outputs.PREDICTIONS) for table in predictions),
        inputs=[source.path for source in data],
    )


def _save(
    comparison: Comparison, sections: list[Section], out: Path, audit: Audit | None = None
) -> None:
    comparison.save_table(out / "comparison.csv")
    save_bytes(out / "comparison.json", comparison.model_dump_json(indent=1).encode())
    write_report(out / "report.html", "Benchmark", sections, comparison, audit)


def _file_name(text: str) -> str:
    return re.sub(r"[^\w+ -]+", "_", text).strip()[:80]

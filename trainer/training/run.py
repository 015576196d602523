"""A whole run: load, audit, split, fit, measure, and save a model that screens at once."""

from collections.abc import Generator
from contextlib import closing, nullcontext

import numpy as np
from numpy.typing import NDArray

from fundusdesk.errors import UserError
from fundusdesk.models.card import Card
from fundusdesk.models.model_file import ModelFile, save_model
from fundusdesk.outputs import (
    AUDIT,
    METRICS,
    PAGE,
    PREDICTIONS,
    RUN_SETTINGS,
    SPLIT_TABLE,
    require_outputs,
)
from fundusdesk.progress import Notice, Progress
from fundusdesk.saving import save_bytes
from fundusdesk_trainer.data.audit import Audit, audit_dataset
from fundusdesk_trainer.data.dataset import Dataset, load_dataset
from fundusdesk_trainer.data.lineage import Lineage
from fundusdesk_trainer.data.splits import LEFT_OUT, SPLITS, Splits, deal, make_splits
from fundusdesk_trainer.data.tasks import TASK_TITLES, learnable
from fundusdesk_trainer.evaluation.gallery import worst_mistakes
from fundusdesk_trainer.evaluation.metrics import card_figures, measure
from fundusdesk_trainer.evaluation.report import Section, write_report
from fundusdesk_trainer.training.fit import Fitted, fit
from fundusdesk_trainer.training.loop import CHECKPOINT, Event
from fundusdesk_trainer.training.pixel_cache import drop_cached_pixels
from fundusdesk_trainer.training.processes import TrainingProcesses, is_leader, join_processes
from fundusdesk_trainer.training.run_folder import RunFolder
from fundusdesk_trainer.training.settings import RunSettings
from fundusdesk_trainer.training.starting_point import ancestors_of

_FEWEST_UNSEEN = 20


def train(settings: RunSettings, run: RunFolder) -> Generator[Event, None, None]:
    """Starts the run, or goes on with it. It leaves `run.model`."""
    started = run.model.exists() or (run.path / CHECKPOINT).exists()
    if started and not (
        run.settings.exists() and settings.same_run(RunSettings.load(run.settings))
    ):
        raise UserError(f"{run.path} holds a run with other settings. Choose another folder.")
    if run.model.exists():
        yield Notice("This run has already finished.")
        return
    require_outputs(
        (run.settings, RUN_SETTINGS),
        (run.splits, SPLIT_TABLE),
        (run.report, PAGE),
        (run.path / "audit.json", AUDIT),
        (run.path / "metrics.json", METRICS),
        (run.path / "predictions.csv", PREDICTIONS),
        inputs=[source.path for source in settings.data],
    )
    with (
        run.recording() if is_leader() else nullcontext() as record,
        join_processes(settings.device) as processes,
    ):
        if record:
            settings.save(run.settings)
        settings = settings.model_copy(update={"confirmed": settings.confirmed or started})
        with closing(_train(settings, run, processes)) as events:
            for event in events:
                if record:
                    record(event)
                    yield event
    if is_leader():
        (run.path / CHECKPOINT).unlink()
        drop_cached_pixels(run.path)


def split_for(dataset: Dataset, settings: RunSettings, seen: NDArray[np.bool_]) -> Splits:
    """What the starting weights have `seen` goes to training, as long as enough is left."""
    names, shares = dataset.labels.names(), settings.recipe.shares
    given = np.array([sample.split for sample in dataset.samples], "U5")
    unseen = np.flatnonzero(~np.isin(dataset.groups, dataset.groups[seen]))
    if not any(given) and _FEWEST_UNSEEN <= len(unseen) < len(dataset):
        scale = min(len(dataset) / len(unseen), 1 / (1 - shares[0]))
        _, val, test = (share * scale for share in shares)
        theirs = [names[row] for row in unseen]
        dealt = deal(
            theirs, dataset.groups[unseen], (max(0, 1 - val - test), val, test), settings.seed
        )
        given[:] = "train"
        given[unseen] = np.array(SPLITS)[dealt]
    return make_splits(names, dataset.groups, given.tolist(), shares, settings.seed)


def _train(
    settings: RunSettings, run: RunFolder, processes: TrainingProcesses
) -> Generator[Event, None, None]:
    ancestors = ancestors_of(settings)
    dataset = yield from processes.one_first(load_dataset(settings.data, settings.task))
    yield from map(Notice, dataset.reading.lines())
    if not settings.confirmed:
        dataset.reading.require_no_doubt()
    outputs = learnable(dataset.labels).outputs
    yield Notice(
        f"{TASK_TITLES[dataset.labels.kind]}: {len(dataset):,} photographs; {', '.join(outputs)}."
    )
    if dataset.labels.kind == "classes" and not settings.task.healthy_classes & set(outputs):
        yield Notice("No class is named healthy, so the model will call no photograph routine.")
    yield Progress("Auditing")
    audit = audit_dataset(dataset, settings.confirmed)
    for fault in audit.faults:
        yield Notice(f"Audit {'failure' if fault.fails else 'warning'}: {fault.title}.")
    if not processes.rank:
        save_bytes(run.path / "audit.json", audit.model_dump_json(indent=2).encode())

    lineage = Lineage.of(ancestors)
    seen = lineage.learned(dataset)
    splits = split_for(dataset, settings, seen)
    if count := int(seen[splits == "val"].sum()):
        yield Notice(
            f"The starting weights learned from {count} validation photographs, "
            "so the thresholds may be too high."
        )
    if count := int(seen[splits == "test"].sum()):
        yield Notice(f"Left out {count} test photographs that the starting weights learned from.")
        splits[seen & (splits == "test")] = LEFT_OUT

    fitted = yield from fit(settings, dataset, splits, run.path, processes)
    if not processes.rank:
        card = _described(fitted, settings, dataset.select(splits == "train"), audit, ancestors)
        yield from _conclude(fitted, card, lineage.with_run(dataset, splits), audit, run)


def _conclude(
    fitted: Fitted, card: Card, lineage: Lineage, audit: Audit, run: RunFolder
) -> Generator[Event, None, None]:
    yield Progress("Measuring")
    tested = len(fitted.test.dataset) > 0
    predictions, name = (fitted.test, "test") if tested else (fitted.val, "validation")
    metrics = measure(predictions)
    card = card.model_copy(update={"figures": tuple(card_figures(metrics, f"its {name} split"))})
    model = save_model(run.path / "unfinished.safetensors", card, fitted.network, lineage.tensors())
    predictions.save(run.path / "predictions.csv")
    save_bytes(run.path / "metrics.json", metrics.model_dump_json(indent=2).encode())
    mistakes = worst_mistakes(model, predictions)
    write_report(
        run.report,
        card.name,
        [Section(f"On its {name} split", metrics, mistakes, fitted.epochs)],
        audit=audit,
    )
    model.path.replace(run.model)
    yield Notice(f"On its {name} split: {metrics.summary()}.")


def _described(
    fitted: Fitted, settings: RunSettings, train: Dataset, audit: Audit, ancestors: list[ModelFile]
) -> Card:
    inherited = [source for ancestor in ancestors for source in ancestor.card.data]
    origin = " and ".join(dict.fromkeys(a.card.name for a in ancestors)) or "ImageNet weights"
    best = min(fitted.epochs, key=lambda epoch: epoch.val["loss"]).number
    kept = best if settings.recipe.keep == "best" else len(fitted.epochs)
    return fitted.card.model_copy(
        update={
            "description": f"{TASK_TITLES[train.labels.kind]}, {settings.arch}.",
            "method": f"Trained by FundusDesk from {origin} with the {settings.recipe_name} "
            f"recipe; epoch {kept} of {len(fitted.epochs)}.",
            "data": tuple(dict.fromkeys([*train.credits(), *inherited])),
            "terms": next(filter(None, (ancestor.card.terms for ancestor in ancestors)), ""),
            "audit_failures": tuple(
                dict.fromkeys(
                    [*audit.failures, *(f for a in ancestors for f in a.card.audit_failures)]
                )
            ),
        }
    )

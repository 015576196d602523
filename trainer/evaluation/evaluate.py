"""Measure models on labelled photographs that they have not seen, by screening them."""

from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from fundusdesk.analysis.batch import Complete, Screened, screen_files
from fundusdesk.analysis.rules import Rules, own_outputs
from fundusdesk.analysis.screener import Screener
from fundusdesk.analysis.verdict import Result, Verdict
from fundusdesk.errors import UserError
from fundusdesk.imaging.files import ImageFile
from fundusdesk.models.card import Figure
from fundusdesk.models.catalogue import DEFAULT_MODEL, find_model
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.probabilities import Floats, probabilities_of
from fundusdesk.progress import Notice, Progress
from fundusdesk.workers import Device
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.data.lineage import Lineage
from fundusdesk_trainer.data.tasks import Task, TaskKind
from fundusdesk_trainer.evaluation.common_task import common_task
from fundusdesk_trainer.evaluation.metrics import Metrics, measure
from fundusdesk_trainer.evaluation.outcomes import health, result_figures
from fundusdesk_trainer.evaluation.predictions import Predictions
from fundusdesk_trainer.evaluation.statistics import Estimate, proportion
from fundusdesk_trainer.features import model_logits


class Outcomes(BaseModel):
    """What screening with a model would have told the patients."""

    results: dict[Result, int]
    diseased: int
    missed: int
    """Diseased eyes that came out routine."""
    referred: int
    """Diseased eyes that came out refer."""
    caught: Estimate | None
    healthy_flagged: Estimate | None
    """Healthy eyes that came out refer or check."""
    by_result: list[Figure]


class Evaluation(Outcomes):
    model: str
    left_out: int
    """Photographs that the model, or one it is compared with, or an ancestor, has seen."""
    metrics: Metrics


@dataclass(frozen=True)
class Evaluated:
    evaluation: Evaluation
    predictions: Predictions


def task_for(models: Sequence[ModelFile], task: Task) -> Task:
    """Read the labels in the way that the models can be held to."""
    if task.kind != "auto":
        return task
    classes = all(model.card.activation == "softmax" for model in models)
    kind: TaskKind = "classes" if classes else "findings"
    return task.model_copy(update={"kind": kind})


def unseen_part(
    dataset: Dataset, models: Sequence[ModelFile], split: str = ""
) -> tuple[Dataset, int]:
    """The photographs to measure on, and how many were left out as seen.

    Asking for `val` keeps those that only tuned a model, so that models can be chosen there.
    """
    if split:
        dataset = dataset.select(np.array([sample.split == split for sample in dataset.samples]))
        if not len(dataset):
            raise UserError(f"The data marks no photograph as {split}.")
    lineage = Lineage.of(models)
    seen = lineage.learned(dataset)
    if split != "val":
        seen |= lineage.tuned_on(dataset)
    if seen.all():
        raise UserError(
            f"All {len(dataset):,} photographs were left out: the model has learned from them."
        )
    return dataset.select(~seen), int(seen.sum())


def evaluate_model(
    model: ModelFile, dataset: Dataset, left_out: int, healthy: set[str], device: Device = "auto"
) -> Generator[Progress | Notice, None, Evaluated]:
    (done,) = yield from evaluate_models([model], dataset, left_out, healthy, device)
    return done


def evaluate_models(
    models: Sequence[ModelFile], dataset: Dataset, left_out: int, healthy: set[str], device: Device
) -> Generator[Progress | Notice, None, list[Evaluated]]:
    """Results are counted over all the photographs. Probabilities are scored on one task and the
    same eyes for every model, and are the model's own even where screening takes another's."""
    task = common_task([model.card for model in models], dataset.labels)
    scored, screened = task.known, []
    for model in models:
        outputs = model.card.output_names if task.kind == "classes" else task.outputs
        results, probabilities = yield from _screen(model, dataset, outputs, device)
        scored &= ~np.isnan(probabilities).any(axis=1)
        rules = Rules.of(model.card)
        predictions = Predictions(replace(dataset, labels=task), rules, probabilities, outputs)
        screened.append((model.card.name, results, predictions))
    if not scored.any():
        raise UserError("None of the photographs could be screened as a fundus photograph.")

    evaluated = []
    for name, results, predictions in screened:
        predictions, outcomes = predictions.select(scored), _outcomes(results, dataset, healthy)
        metrics = measure(predictions)
        evaluation = Evaluation(model=name, left_out=left_out, metrics=metrics, **dict(outcomes))
        evaluated.append(Evaluated(evaluation, predictions))
    return evaluated


def outcomes_of(
    model: ModelFile, dataset: Dataset, healthy: set[str], device: Device
) -> Generator[Progress | Notice, None, Outcomes]:
    """These can be compared whatever the models' own tasks are."""
    results, _ = yield from _screen(model, dataset, [], device)
    return _outcomes(results, dataset, healthy)


def _outcomes(results: list[Result], dataset: Dataset, healthy: set[str]) -> Outcomes:
    said, (diseased, well) = np.array(results), health(dataset.labels, healthy)
    return Outcomes(
        results=Counter(results),
        diseased=int(diseased.sum()),
        missed=int((said[diseased] == Result.ROUTINE).sum()),
        referred=int((said[diseased] == Result.REFER).sum()),
        caught=proportion(said[diseased] != Result.ROUTINE),
        healthy_flagged=proportion(np.isin(said[well], [Result.REFER, Result.CHECK])),
        by_result=result_figures(dataset, said, healthy, "test"),
    )


def screen_samples(
    screener: Screener, dataset: Dataset, complete: Complete | None = None
) -> Generator[Screened, None, None]:
    """As one folder, so that each camera's dust is learned."""
    patients = {sample.path: sample.patient for sample in dataset.samples}
    files = [ImageFile(sample.path, sample.path.parent) for sample in dataset.samples]
    return screen_files(
        screener, files, patient_of=lambda file, _: patients[file.path], complete=complete
    )


def screen_dataset(
    screener: Screener, dataset: Dataset, outputs: Sequence[str]
) -> Generator[Progress, None, tuple[list[Verdict], Floats]]:
    """Each photograph's verdict, and its probabilities for `outputs`: NaN where it has none."""
    verdicts, rows = [], []
    with closing(screen_samples(screener, dataset)) as screened:
        for one in screened:
            verdicts.append(one.analysis.verdict)
            rows.append([one.analysis.probabilities.get(name, np.nan) for name in outputs])
            yield Progress(f"Screening with {screener.used.name}", len(rows), len(dataset))
    return verdicts, np.array(rows)


def _screen(
    model: ModelFile, dataset: Dataset, outputs: list[str], device: Device
) -> Generator[Progress | Notice, None, tuple[list[Result], Floats]]:
    yield Progress(f"Screening with {model.card.name}")
    notices: list[str] = []
    with Screener(model, device, notices.append) as screener:
        verdicts, probabilities = yield from screen_dataset(screener, dataset, outputs)
    yield from map(Notice, notices)
    card = model.card
    if not set(outputs) <= set(own_outputs(card, find_model(DEFAULT_MODEL).card)):
        logits = yield from model_logits(model, dataset.files, screener.device)
        own = probabilities_of(card, logits)[:, [card.output_names.index(n) for n in outputs]]
        probabilities = np.where(np.isnan(probabilities), np.nan, own)
    return [verdict.result for verdict in verdicts], probabilities

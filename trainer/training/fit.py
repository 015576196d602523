"""From a split data set to a calibrated network. Runs and benchmarks both come through here."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fundusdesk.errors import UserError
from fundusdesk.models.card import Card
from fundusdesk.models.catalogue import find_model
from fundusdesk.models.network import Network
from fundusdesk.progress import Progress
from fundusdesk.tables import write_table
from fundusdesk_trainer.architectures import encoder_names
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.data.splits import Splits
from fundusdesk_trainer.data.tasks import learnable
from fundusdesk_trainer.evaluation.epoch import Epoch
from fundusdesk_trainer.evaluation.predictions import Predictions
from fundusdesk_trainer.features import pooled_features
from fundusdesk_trainer.training.calibration import calibrate
from fundusdesk_trainer.training.downloads import download_weights
from fundusdesk_trainer.training.learner import Learner
from fundusdesk_trainer.training.loop import Event, Loop
from fundusdesk_trainer.training.objective import Objective
from fundusdesk_trainer.training.opinions import opinions_of
from fundusdesk_trainer.training.pixel_cache import cached_pixels
from fundusdesk_trainer.training.processes import TrainingProcesses
from fundusdesk_trainer.training.proving import prove_device
from fundusdesk_trainer.training.settings import RunSettings
from fundusdesk_trainer.training.starting_point import parents_of, starting_point


@dataclass(frozen=True)
class Fitted:
    card: Card
    network: Network
    epochs: list[Epoch]
    val: Predictions
    test: Predictions


def fit(
    settings: RunSettings,
    dataset: Dataset,
    splits: Splits,
    folder: Path,
    processes: TrainingProcesses,
    cache_folder: Path | None = None,
) -> Generator[Event, None, Fitted]:
    """`cache_folder` holds the decoded photographs, where several fits can share them."""
    recipe = settings.recipe
    if (splits == "train").sum() < 2 or not (splits == "val").any():
        raise UserError(
            "There are too few patients or distinct photographs to train and validate on."
        )
    dataset = replace(dataset, labels=learnable(dataset.labels))
    if not processes.rank:
        rows = zip(dataset.samples, splits.tolist(), dataset.groups.tolist(), strict=True)
        write_table(
            folder / "splits.csv",
            ["file", "split", "group"],
            ((s.path, *rest) for s, *rest in rows),
        )

    for name, parent in zip(encoder_names(settings.arch), parents_of(settings), strict=True):
        if parent is None and settings.weights is None:
            yield from processes.one_first(download_weights(name))
    yield Progress("Loading the starting weights")
    start = starting_point(settings, dataset.labels.select(splits == "train"))
    teachers = [find_model(str(teacher)) for teacher in recipe.teachers]
    if processes.device.type != "cpu":
        networks = [(teacher.network(), teacher.card.preprocessing.size) for teacher in teachers]
        networks.append((start.network, recipe.size))
        recipe, processes = yield from prove_device(networks, recipe, processes)
    inputs: NDArray[np.generic]
    if recipe.cached_features:
        inputs = yield from processes.one_first(
            pooled_features(start.sources, dataset.files, processes.device.type)
        )
    else:
        inputs = yield from processes.one_first(
            cached_pixels(dataset, recipe.preprocessing, cache_folder or folder)
        )
    targets = dataset.labels.targets[:, None]
    if teachers and recipe.teachers_see == "original":
        taught, opinions = splits == "train", np.full_like(targets, np.nan)
        opinions[taught, 0] = yield from processes.one_first(
            opinions_of(teachers, start.card, dataset.select(taught), processes.device.type)
        )
        targets, teachers = np.hstack([targets, opinions]), []
    objective = Objective(start.card, recipe, teachers, processes.device)
    learner = Learner(start.card, start.network, recipe, objective, processes)
    loop = Loop(
        start.card, learner, recipe, processes, dataset, splits, inputs, targets, settings.seed
    )
    epochs = yield from loop.run(folder)

    yield Progress("Calibrating")
    val, test = (dataset.select(splits == name) for name in ("val", "test"))
    val_logits, test_logits = loop.logits("val"), loop.logits("test")
    card = calibrate(start.card, val_logits, val.labels.targets)
    return Fitted(
        card,
        start.network.cpu().eval(),
        epochs,
        Predictions.from_logits(card, val_logits, val),
        Predictions.from_logits(card, test_logits, test),
    )

"""The photographs that the bundle is built from, and the labels that it takes them to have."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fundusdesk.models.card import ACUTE_FINDINGS, DR_LEVELS, FINDINGS, GRADABLE, RIGHT_EYE
from fundusdesk.models.model_file import Tensors
from fundusdesk.progress import Progress
from fundusdesk_trainer.data.dataset import Dataset, load_dataset
from fundusdesk_trainer.data.lineage import Lineage
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.splits import SPLITS, make_splits
from fundusdesk_trainer.data.tasks import Labels, Task

OUTPUTS = [*DR_LEVELS, *FINDINGS, GRADABLE, RIGHT_EYE]


@dataclass(frozen=True)
class SharedData:
    """Every part's labels have the columns OUTPUTS."""

    train: Dataset
    val: Dataset
    test: Dataset
    outside: Dataset
    """Whole frames from cameras that nothing is trained on."""
    fingerprints: Tensors


def load_shared_data(folder: Path) -> Generator[Progress, None, SharedData]:
    pool = yield from load_labelled(folder / "pool")
    outside = yield from load_labelled(folder / "outside")
    given = [sample.split for sample in pool.samples]
    splits = make_splits(pool.labels.names(), pool.groups, given, (0.7, 0.15, 0.15), 0)
    train, val, test = (pool.select(splits == name) for name in SPLITS)
    return SharedData(train, val, test, outside, Lineage.of([]).with_run(pool, splits).tensors())


def with_assumed_negatives(dataset: Dataset) -> Dataset:
    """Rare findings are labelled in few sources, and a model that met no other camera's eyes
    without them would learn the camera. So where a source did not look for one, it is taken to be
    absent from the eyes that are unlikely to have it. Never use these labels for figures."""
    targets, sources = dataset.labels.targets.copy(), dataset.sources
    label = dict(zip(OUTPUTS, dataset.labels.targets.T, strict=True))
    grave = np.any([label[name] == 1 for name in ("proliferative", *ACUTE_FINDINGS)], axis=0)
    seen = label[GRADABLE] != 0
    healthy = (label["dr"] == 0) & ~np.any([label[name] == 1 for name in FINDINGS], axis=0)
    unlikely = dict.fromkeys(ACUTE_FINDINGS, seen & ~grave)
    unlikely |= dict.fromkeys(("oedema", "macular"), seen & healthy)
    for name, eyes in unlikely.items():
        looked_for = np.isin(sources, sources[~np.isnan(label[name])])
        targets[eyes & ~looked_for, OUTPUTS.index(name)] = 0
    return replace(dataset, labels=replace(dataset.labels, targets=targets))


def load_labelled(folder: Path) -> Generator[Progress, None, Dataset]:
    dataset = yield from load_dataset([SourceSpec(path=folder)], Task(kind="findings"))
    columns = dict(zip(dataset.labels.outputs, dataset.labels.targets.T, strict=True))
    unknown = np.full(len(dataset), np.nan, np.float32)
    targets = np.column_stack([columns.get(name, unknown) for name in OUTPUTS])
    return replace(dataset, labels=Labels("findings", OUTPUTS, targets))

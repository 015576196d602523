"""Figures on results rather than probabilities: for each photograph, and for each patient."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fundusdesk.analysis.verdict import Result
from fundusdesk.models.card import GRADABLE, RIGHT_EYE, Figure
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.data.tasks import Labels
from fundusdesk_trainer.data.vocabulary import NORMAL
from fundusdesk_trainer.evaluation.metrics import as_figure
from fundusdesk_trainer.evaluation.statistics import proportion

Mask = NDArray[np.bool_]


def health(labels: Labels, healthy: set[str]) -> tuple[Mask, Mask]:
    """Which eyes should not come out routine, and which have nothing wrong. Mild DR is neither."""
    harmless = {GRADABLE, RIGHT_EYE, NORMAL, *healthy}
    present = {name: _is(labels, name, 1) for name in labels.outputs if name not in harmless}
    nothing = np.zeros(len(labels.targets), bool)
    well = ~np.any([nothing, *present.values()], axis=0)
    if "dr" in present:
        present["dr"] &= ~_is(labels, "referable", 0)
    return np.any([nothing, *present.values()], axis=0), well


def result_figures(
    dataset: Dataset, results: NDArray[np.str_], healthy: set[str], data: str
) -> list[Figure]:
    """Over all the photographs, and then for each source."""
    figures = list(_figures(dataset, results, healthy, data))
    sources = dataset.sources
    for source in sorted(set(sources.tolist())) if len(set(sources)) > 1 else []:
        own = sources == source
        figures += _figures(dataset.select(own), results[own], healthy, f"{data}: {source}")
    return figures


def _figures(
    dataset: Dataset, results: NDArray[np.str_], healthy: set[str], data: str
) -> Iterator[Figure]:
    labels = dataset.labels
    # Each is true of a patient if it is true of any of their photographs.
    facts = np.column_stack(
        [
            results == Result.REFER,
            results == Result.CHECK,
            _is(labels, "referable", 1),
            ~_is(labels, "referable", 0),
            ~health(labels, healthy)[1],
        ]
    )
    patients: dict[tuple[str, str], list[int]] = {}
    for row, sample in enumerate(dataset.samples):
        if sample.patient:
            patients.setdefault((sample.source, sample.patient), []).append(row)
    joined = [facts[rows].any(axis=0) for rows in patients.values() if len(rows) > 1]
    for unit, table in (("photograph", facts), ("patient", np.array(joined, bool).reshape(-1, 5))):
        referred, checked, referable, maybe_referable, unwell = table.T
        for name, hits in {
            "sensitivity of refer": referred[referable],
            "specificity of refer": ~referred[~maybe_referable],
            "check rate when healthy": checked[~unwell],
            "refer or check when healthy": (referred | checked)[~unwell],
        }.items():
            if estimate := proportion(hits):
                yield as_figure(f"Per {unit}, {name}", estimate, data)
    if estimate := proportion(
        np.isin(results, [Result.UNGRADABLE, Result.NOT_FUNDUS])[_is(labels, GRADABLE, 1)]
    ):
        yield as_figure("Good photographs turned away", estimate, data)


def _is(labels: Labels, output: str, value: int) -> Mask:
    if output not in labels.outputs:
        return np.zeros(len(labels.targets), bool)
    return np.asarray(labels.targets[:, labels.outputs.index(output)] == value)

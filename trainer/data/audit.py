"""What is wrong with a data set, before any model learns it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from fundusdesk.errors import UserError
from fundusdesk.models.card import GRADABLE, RIGHT_EYE, title_of
from fundusdesk_trainer.data.copies import Indices
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.data.splits import deal
from fundusdesk_trainer.data.survey import TRAITS
from fundusdesk_trainer.data.tasks import learnable

_SHORTCUT_FAILS, _SHORTCUT_WARNS = 0.95, 0.85  # AUROC from traits alone
_FEWEST_TO_JUDGE = 10
_MOST_TO_FIT = 4000
_IMBALANCE = 4
_CONFLICTS_FAIL = 0.05  # of the photographs


class Fault(BaseModel):
    kind: Literal["unusable", "duplicates", "conflict", "leak", "imbalance", "shortcut", "labels"]
    fails: bool = False
    title: str
    detail: str
    files: list[list[str]]
    """Every file involved, in sets that belong together."""
    captions: list[list[str]] = []
    """A word on each of `files`, where there is one to say."""


class Audit(BaseModel):
    photographs: int
    task: str
    classes: dict[str, int]
    sources: dict[str, int]
    passed: bool
    faults: list[Fault]

    @property
    def failures(self) -> tuple[str, ...]:
        return tuple(fault.title for fault in self.faults if fault.fails)


def audit_dataset(dataset: Dataset, confirmed: bool = False) -> Audit:
    """`confirmed`: someone has said that the labels were read as they are meant."""
    names = dataset.labels.names()
    faults = [
        *_misread(dataset, confirmed),
        *_shortcuts(dataset),
        *_copies(dataset, names),
        *_leaks(dataset),
        *_imbalance(dataset),
        *_unusable(dataset),
    ]
    return Audit(
        photographs=len(dataset),
        task=dataset.labels.kind,
        classes=dict(Counter(names).most_common()),
        sources=Counter(sample.source for sample in dataset.samples),
        passed=not any(fault.fails for fault in faults),
        faults=sorted(faults, key=lambda fault: not fault.fails),
    )


def _misread(dataset: Dataset, confirmed: bool) -> Iterator[Fault]:
    if doubts := dataset.reading.doubts:
        title, detail = "The labels may have been misread", " ".join(doubts)
        yield Fault(kind="labels", fails=not confirmed, title=title, detail=detail, files=[])
    try:
        learnable(dataset.labels)
    except UserError as error:
        title = "Only one class is left"
        yield Fault(kind="labels", fails=True, title=title, detail=str(error), files=[])


def _sets(numbers: Indices) -> list[list[int]]:
    rows: dict[int, list[int]] = defaultdict(list)
    for row, number in enumerate(numbers.tolist()):
        rows[number].append(row)
    return [members for members in rows.values() if len(members) > 1]


def _listed(
    dataset: Dataset, sets: Sequence[Sequence[int]], captions: Sequence[str]
) -> dict[str, list[list[str]]]:
    return {
        "files": [[str(dataset.samples[row].path) for row in rows] for rows in sets],
        "captions": [[captions[row] for row in rows] for rows in sets],
    }


def _copies(dataset: Dataset, names: list[str]) -> Iterator[Fault]:
    sets = _sets(dataset.copies)
    targets = dataset.labels.targets
    at_odds = [r for r in sets if ((targets[r] == 1).any(0) & (targets[r] == 0).any(0)).any()]
    for rows in at_odds:  # so that the first two, which are shown, disagree
        rows.insert(
            1, rows.pop(next((i for i, r in enumerate(rows) if names[r] != names[rows[0]]), 1))
        )
    if at_odds:
        yield Fault(
            kind="conflict",
            fails=sum(map(len, at_odds)) > _CONFLICTS_FAIL * len(dataset),
            title=f"Photographs under two labels: {len(at_odds)}",
            detail="One of each set is labelled wrongly. Correct or remove it.",
            **_listed(dataset, at_odds, names),
        )
    if sets:
        exact = sum(len({dataset.surveys[row].content_id for row in rows}) == 1 for rows in sets)
        yield Fault(
            kind="duplicates",
            title=f"Photographs that are there more than once: {len(sets)}",
            detail=f"Identical files: {exact}. Any others were re-saved, resized, mirrored or "
            "taken twice. Each set stays on one side of the split.",
            **_listed(dataset, sets, names),
        )


def _leaks(dataset: Dataset) -> Iterator[Fault]:
    given = [sample.split for sample in dataset.samples]
    parted = [rows for rows in _sets(dataset.groups) if len({given[r] for r in rows} - {""}) > 1]
    if parted:
        yield Fault(
            kind="leak",
            title=f"Patients or photographs on two sides of the given split: {len(parted)}",
            detail="Their held-out photographs are left out, since they would flatter the model.",
            **_listed(dataset, parted, given),
        )


def _classes(dataset: Dataset) -> Iterator[tuple[str, Indices, Indices]]:
    """Each output's name, with the rows that have it and those known not to."""
    for name, column in zip(dataset.labels.outputs, dataset.labels.targets.T, strict=True):
        if name not in (GRADABLE, RIGHT_EYE):
            yield (
                title_of(name).removeprefix("Any "),
                np.flatnonzero(column == 1),
                np.flatnonzero(column == 0),
            )


def _imbalance(dataset: Dataset) -> Iterator[Fault]:
    classes = list(_classes(dataset))
    if dataset.labels.kind == "classes":
        largest = max(len(having) for _, having, _ in classes)
        sizes = [(title, having, largest) for title, having, _ in classes]
    else:
        sizes = [(title, having, len(lacking)) for title, having, lacking in classes]
        sizes += [(f"Without {title}", lacking, len(having)) for title, having, lacking in classes]
    # An output with no example on one side is not learned at all.
    rare = [(title, own, most) for title, own, most in sizes if 0 < len(own) * _IMBALANCE < most]
    if rare:
        counts = "; ".join(f"{title}: {len(rows)} against {most}" for title, rows, most in rare)
        yield Fault(
            kind="imbalance",
            title="Some classes are rare",
            detail=f"{counts}. Judge the model by sensitivity, not by accuracy.",
            files=[[str(dataset.samples[row].path) for row in rows] for _, rows, _ in rare],
            captions=[[title] * len(rows) for title, rows, _ in rare],
        )


def _shortcuts(dataset: Dataset) -> Iterator[Fault]:
    """Try to tell each class from traits that no disease has a say in."""
    names = [*TRAITS, "file type", "source"]
    suffixes = np.unique([s.path.suffix for s in dataset.samples], return_inverse=True)[1]
    sources = np.unique(dataset.sources, return_inverse=True)[1]
    traits = np.column_stack([[survey.traits for survey in dataset.surveys], suffixes, sources])
    for title, having, lacking in _classes(dataset):
        if min(len(having), len(lacking)) < _FEWEST_TO_JUDGE:
            continue
        random = np.random.default_rng(0)
        sides = [random.permutation(rows)[: _MOST_TO_FIT // 2] for rows in (having, lacking)]
        rows = np.concatenate(sides)
        truth = np.arange(len(rows)) < len(sides[0])
        auroc, importance = _told_apart(traits[rows], truth, dataset.groups[rows])
        if auroc >= _SHORTCUT_WARNS:
            telling = [names[i] for i in np.argsort(-importance)[:3] if importance[i] > 0.1]
            yield Fault(
                kind="shortcut",
                fails=auroc >= _SHORTCUT_FAILS,
                title=f"{title} can be told by camera or file traits alone",
                detail=f"Without the retina, {', '.join(telling) or 'several traits'} give an "
                f"AUROC of {auroc:.2f}. A model may learn the camera instead of the disease. Add "
                "this class from the other cameras, or the other classes from this one.",
                files=[
                    [str(dataset.samples[r].path) for r in side] for side in (having, sides[1][:8])
                ],
                captions=[[title] * len(having), ["The rest"] * len(sides[1][:8])],
            )


def _told_apart(
    traits: NDArray[np.floating], truth: NDArray[np.bool_], groups: Indices
) -> tuple[float, NDArray[np.floating]]:
    folds = deal([str(value) for value in truth], groups, [1, 1, 1], seed=0)
    scores = np.full(len(truth), 0.5)
    importance = np.zeros(traits.shape[1])
    for fold in np.unique(folds):
        held = folds == fold
        if len(set(truth[~held])) == 2:
            forest = RandomForestClassifier(30, min_samples_leaf=3, random_state=0)
            forest.fit(traits[~held], truth[~held])
            scores[held] = forest.predict_proba(traits[held])[:, 1]
            importance += forest.feature_importances_ / 3
    return float(roc_auc_score(truth, scores)), importance


def _unusable(dataset: Dataset) -> Iterator[Fault]:
    if dataset.problems:
        yield Fault(
            kind="unusable",
            title=f"Files that are missing, unreadable or unlabelled: {len(dataset.problems)}",
            detail="They are left out.",
            files=[[problem.file] for problem in dataset.problems],
            captions=[[problem.cause] for problem in dataset.problems],
        )

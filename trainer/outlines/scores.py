"""How well a network's outlines, as screening gives them, match the masks of a folder."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fundusdesk.analysis.disc import is_sure, view_twice
from fundusdesk.analysis.lesions import candidates_in, worth_showing
from fundusdesk.analysis.masks import fill_outline
from fundusdesk.analysis.outliner import OutlineNetwork
from fundusdesk.analysis.results import LesionKind, in_frame
from fundusdesk.errors import UserError
from fundusdesk.imaging.field import Square
from fundusdesk.models.card import Figure, title_of
from fundusdesk.models.model_file import ModelFile
from fundusdesk.progress import Notice, Progress
from fundusdesk_trainer.evaluation.metrics import as_figure
from fundusdesk_trainer.evaluation.statistics import Estimate, bootstrap, proportion
from fundusdesk_trainer.outlines import disc_examples, lesion_examples
from fundusdesk_trainer.outlines.marked import Row, read_each, rows_of
from fundusdesk_trainer.outlines.networks import subject_of

type Table = NDArray[np.float64]
"""A row for each photograph."""
type Estimates = Iterator[tuple[str, Estimate | None]]

_WHOLE = Square(0, 0, 1, 1)
_ASTRAY = (0.06, -0.04)  # of three disc widths: the gate does not find a disc's very centre


def score_outlines(
    model: ModelFile, folder: Path, split: str | None, device: str
) -> Generator[Progress | Notice, None, list[Figure]]:
    """Within each source, since each has its own way of drawing."""
    count, estimates = _SCORING[subject_of(model)]
    rows = [row for row in rows_of(folder, split) if row.get("mask")]
    if not rows:
        raise UserError(f"{folder} has no photograph with a mask in the split {split!r}.")
    notices: list[str] = []
    with closing(OutlineNetwork(model.path, device, notices.append)) as network:
        counted = yield from read_each(lambda row: count(network, folder, row), rows, "Outlining")
    yield from map(Notice, notices)
    sources, figures = np.array([row["source"] for row in rows]), []
    for source in dict.fromkeys(sources.tolist()):
        own = np.array(counted)[sources == source]
        data = f"{split or 'all'}: {source}, {len(own)} photographs"
        figures += [as_figure(name, one, data) for name, one in estimates(own) if one]
    return figures


def _count_lesions(network: OutlineNetwork, folder: Path, row: Row) -> Table:
    """For each kind: twice the pixels in both, those in each, those marked, and 1 if it counts."""
    pixels, planes = lesion_examples.read_marked(folder, row)
    outputs = network.model.card.outputs
    drawn = np.zeros((len(LesionKind), *pixels.shape[:2]), np.uint8)
    for kind, outline in worth_showing(candidates_in(network(pixels), outputs, _WHOLE), outputs):
        fill_outline(drawn[list(LesionKind).index(kind)], outline, 1)
    marked = np.moveaxis(planes, 2, 0) > 0
    counts = np.array([2 * (drawn & marked), drawn + marked, marked]).sum(axis=(2, 3))
    known = lesion_examples.marked_kinds(row)
    return np.vstack([counts * known, known]).astype(float)


def _lesion_estimates(counted: Table) -> Estimates:
    shared, sizes, marked, known = np.moveaxis(counted, 1, 0)
    for index, kind in enumerate(LesionKind):
        if marked[:, index].any():
            yield f"{title_of(kind)}, Dice", _ratio(shared[:, index], sizes[:, index])
    healthy = known.all(axis=1) & ~marked.any(axis=1)
    yield "Healthy, with any outline", proportion(sizes[healthy].any(axis=1))


def _count_disc(network: OutlineNetwork, folder: Path, row: Row) -> Table:
    """Dice of the disc and of the cup, the ratio's error, and 1 if the ratio would be given."""
    pixels, planes = disc_examples.read_marked(folder, row)
    side, marked = len(pixels), np.moveaxis(planes, 2, 0) > 127
    x, y = (side * (0.5 + astray) for astray in _ASTRAY)
    views = view_twice(network, pixels, (x, y), side)
    if views is None:
        return np.zeros(4)
    drawn = np.zeros(marked.shape, np.uint8)
    for plane, corners in zip(drawn, (views[1].disc, views[1].cup), strict=True):
        fill_outline(plane, in_frame(corners / side, _WHOLE), 1)
    dice = 2 * (drawn & marked).sum(axis=(1, 2)) / (drawn + marked).sum(axis=(1, 2)).clip(min=1)
    disc, cup = planes.max(axis=1).sum(axis=0)
    return np.array([*dice, abs(views[1].cup_to_disc - cup / disc), is_sure(*views)])


def _disc_estimates(counted: Table) -> Estimates:
    disc, cup, error, sure = counted.T
    yield "Disc, Dice", _ratio(disc, np.ones_like(disc))
    yield "Cup, Dice", _ratio(cup, np.ones_like(cup))
    if sure.any():
        yield "Cup-to-disc ratio, mean error where given", _ratio(error * sure, sure)
    yield "Cup-to-disc ratio, given", proportion(sure > 0)


def _ratio(over: Table, under: Table) -> Estimate | None:
    def statistic(weights: NDArray[np.floating]) -> float:
        return float(weights @ over / total) if (total := weights @ under) else np.nan

    return bootstrap(statistic, np.arange(len(over)))


_SCORING = {
    "lesions": (_count_lesions, _lesion_estimates),
    "disc": (_count_disc, _disc_estimates),
}

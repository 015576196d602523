"""What the Trainer page asks of the engine process. Answers are plain data, light to import."""

import io
from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fundusdesk.analysis.verdict import Result
from fundusdesk.errors import UserError
from fundusdesk.models.catalogue import find_model
from fundusdesk.progress import Notice, Progress
from fundusdesk.reports.model_names import model_title
from fundusdesk.services.exports import export_reviewed_labels
from fundusdesk.storage.store import Store
from fundusdesk.tables import read_table
from fundusdesk.workers import Device
from fundusdesk_trainer.data.columns import Columns
from fundusdesk_trainer.data.pool import LabelledPool
from fundusdesk_trainer.data.reading import Reading, columns_text, describe_reading
from fundusdesk_trainer.data.sample import Problem
from fundusdesk_trainer.data.sources import SourceSpec, read_source
from fundusdesk_trainer.data.tasks import Task, TaskKind, learnable
from fundusdesk_trainer.data.vocabulary import class_name
from fundusdesk_trainer.training.recipes import Recipe
from fundusdesk_trainer.training.run_folder import RunFolder
from fundusdesk_trainer.training.settings import RunSettings

if TYPE_CHECKING:
    from fundusdesk_trainer.evaluation.comparison import Comparison


@dataclass(frozen=True)
class SourceView:
    spec: SourceSpec
    kind: str
    photographs: int
    classes: Counter[str]
    problems: list[Problem]
    header: list[str]
    columns: Columns | None
    roles: str


@dataclass(frozen=True)
class LabelsView:
    kind: TaskKind
    outputs: list[tuple[str, int, int]]
    """Each that can be learned, with how many photographs have it and how many lack it."""
    reading: Reading
    refusal: str


@dataclass(frozen=True)
class FaultView:
    fails: bool
    title: str
    detail: str
    examples: list[tuple[bytes, str]]


@dataclass(frozen=True)
class AuditView:
    photographs: int
    faults: list[FaultView]
    json: str


@dataclass(frozen=True)
class Verdicts:
    """A new model beside the current one."""

    method: str
    rows: list[list[str]]
    doubts: list[str]


@dataclass(frozen=True)
class BenchmarkView:
    lines: list[str]
    header: list[str]
    rows: list[list[str]]
    plot: bytes
    reading: list[str]


def describe_source(spec: SourceSpec) -> SourceView:
    source = read_source(spec)
    classes = Counter(name for sample in source.samples if (name := class_name(sample.label or "")))
    header, roles = list(source.roles), columns_text(source)
    count = len(source.samples)
    return SourceView(
        spec, source.kind, count, classes, source.problems, header, source.columns, roles
    )


def describe_reviewed(store: Store) -> SourceView:
    return describe_source(SourceSpec(path=export_reviewed_labels(store)))


def describe_labels(specs: list[SourceSpec], task: Task) -> LabelsView:
    pool = LabelledPool.read(specs, task)
    reading = describe_reading(pool, {})
    try:
        labels = learnable(pool.labels)
    except UserError as error:  # what was left out then tells why
        return LabelsView(pool.labels.kind, [], reading, str(error))
    sides = [(labels.targets == side).sum(axis=0).tolist() for side in (1, 0)]
    return LabelsView(labels.kind, list(zip(labels.outputs, *sides, strict=True)), reading, "")


def audit(specs: list[SourceSpec], task: Task) -> Generator[Progress, None, AuditView]:
    yield Progress("Starting")
    from fundusdesk_trainer.data.audit import audit_dataset
    from fundusdesk_trainer.data.dataset import load_dataset
    from fundusdesk_trainer.data.examples import example_pictures

    dataset = yield from load_dataset(specs, task)
    yield Progress("Auditing")
    found = audit_dataset(dataset, confirmed=True)  # the step before has asked
    faults = [
        FaultView(f.fails, f.title, f.detail, list(example_pictures(f))) for f in found.faults
    ]
    return AuditView(found.photographs, faults, found.model_dump_json(indent=2))


def estimate(arch: str, recipe: Recipe, photographs: int, device: Device) -> float:
    from fundusdesk_trainer.training.estimate import estimate_seconds

    return estimate_seconds(arch, recipe, photographs, device)


def beside_current(
    run: RunFolder, current_name: str, device: Device
) -> Generator[Progress | Notice, None, Verdicts]:
    yield Progress("Starting")
    from fundusdesk_trainer.data.dataset import load_dataset
    from fundusdesk_trainer.evaluation.adoption import side_by_side
    from fundusdesk_trainer.evaluation.evaluate import unseen_part

    settings, new, current = (
        RunSettings.load(run.settings),
        find_model(str(run.model)),
        find_model(current_name),
    )
    doubts = [f"Its data failed the audit: {failure}." for failure in new.card.audit_failures]
    tested = {row["file"] for row in read_table(run.splits).rows.values() if row["split"] == "test"}
    try:
        dataset = yield from load_dataset(settings.data, settings.task)
        dataset = dataset.select(np.array([str(s.path) in tested for s in dataset.samples]))
        dataset, _ = unseen_part(dataset, [new, current])
        healthy = settings.task.healthy_classes
        ours, theirs, gains = yield from side_by_side(new, current, dataset, healthy, device)
    except UserError as error:
        return Verdicts(
            str(error), [], [*doubts, "It could not be compared with the current model."]
        )
    if ours.missed > theirs.missed:
        doubts.append(f"It calls {ours.missed} diseased eyes routine, against {theirs.missed}.")
    elif ours.referred < theirs.referred:  # another output may turn what it misses into a check
        doubts.append(f"It refers {ours.referred} diseased eyes, against {theirs.referred}.")
    columns = [
        [
            f"{one.missed} of {one.diseased}",
            one.healthy_flagged.text(".0%") if one.healthy_flagged else "",
            str(one.results.get(Result.UNGRADABLE, 0)),
        ]
        for one in (ours, theirs)
    ]
    titles = ["Diseased eyes called routine", "Healthy eyes flagged", "Ungradable"]
    rows = [list(row) for row in zip(titles, *columns, strict=True)]
    rows += [[f"Gain in {d.figure}", d.estimate.text("+.3f"), ""] for d in gains]
    return Verdicts(
        f"On the same {len(dataset):,} test photographs, which neither has seen.", rows, doubts
    )


def benchmark(
    names: list[str], data: Path | None, device: Device, out: Path
) -> Generator[Progress | Notice, None, BenchmarkView]:
    yield Progress("Starting")
    from fundusdesk_trainer.benchmark import compare_models
    from fundusdesk_trainer.evaluation.cost import BATCH_SIZES

    specs = [SourceSpec(path=data)] if data else []
    # A thousand at once would keep a plain PC busy for minutes; the command line times that.
    comparison = yield from compare_models(
        [find_model(n) for n in names], specs, Task(), out, device, BATCH_SIZES[:2]
    )
    for row in comparison.rows:
        row.model = model_title(row.model)
    comparison.differences = [
        d.model_copy(update={"model": model_title(d.model), "against": model_title(d.against)})
        for d in comparison.differences
    ]
    return _benchmark_view(comparison)


def saved_benchmark(folder: Path) -> BenchmarkView:
    """Its names stay as they are: `eff` may be an architecture there, not the bundled model."""
    from fundusdesk_trainer.evaluation.comparison import Comparison

    try:
        comparison = Comparison.model_validate_json((folder / "comparison.json").read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"{folder} holds no benchmark.") from error
    return _benchmark_view(comparison)


def _benchmark_view(comparison: "Comparison") -> BenchmarkView:
    from matplotlib.figure import Figure

    from fundusdesk_trainer.evaluation.plots import draw_tradeoff

    png = io.BytesIO()
    if any(row.trials for row in comparison.rows):
        figure = Figure((8, 3), layout="constrained")
        draw_tradeoff(figure, comparison)
        figure.savefig(png, format="png", dpi=160)
    return BenchmarkView(
        [comparison.method, *comparison.difference_lines()],
        *comparison.text_table(),
        png.getvalue(),
        comparison.reading,
    )

"""Screening and training, timed beside the stock pipeline."""

import multiprocessing
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
import torch

from fundusdesk.analysis.preprocess import field_for, model_input
from fundusdesk.checks import stock
from fundusdesk.checks.bench import Bench, Row, ratio_row, run_command
from fundusdesk.checks.camera_forms import FORMS, LARGE_JPEG
from fundusdesk.checks.failures import CheckFailedError, refuse_takeover
from fundusdesk.errors import explain
from fundusdesk.models.catalogue import BUNDLED_MODELS, find_model
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.probabilities import probabilities_of
from fundusdesk.models.runners.devices import open_runner
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk_trainer.evaluation.cost import batch_runner
from fundusdesk_trainer.training.run_folder import RunFolder

_TOLERANCE = 0.01
_TRAINING_BATCH = 8
_GPU_TARGETS = {1: 6, 100: 2, 1000: 2}  # by batch size


def _afresh[T](measure: Callable[..., T], *arguments: object) -> T:
    """In a new process, as FundusDesk is timed: what ran before changes eager PyTorch's speed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, *arguments).result()


def _beside_stock(
    bench: Bench,
    work: str,
    paths: list[Path],
    model: str,
    target: float | None,
    *,
    overlays: bool = False,
    device: str = "cpu",
) -> Row:
    saving = ["--overlays", str(bench.scratch / "overlays")] if overlays else []
    ours = min(
        bench.command_seconds(paths, "--model", model, "--device", device, *saving)
        for _ in range(bench.tries)
    )
    # Each batch size is a try. With one try, stock keeps the size that first proved its best.
    known = bench.stock_batches.get(kind := (model, device, overlays)) if bench.tries == 1 else None
    theirs, bench.stock_batches[kind] = _afresh(
        stock.screening_seconds, find_model(model), paths, bench.scratch, overlays, device, known
    )
    return ratio_row(f"{work}, {model}", ours / len(paths), theirs / len(paths), target)


def folders(bench: Bench) -> Iterator[Row]:
    few, many = bench.count, 3 * bench.count  # enough for eff to run for seconds, as the rest do
    yield _in_form(bench, LARGE_JPEG, many)
    mix, diseased = bench.camera_files(many), bench.camera_files(2 * few, all_diseased=True)
    yield _beside_stock(bench, "CPU, camera JPEGs to CSV, one eye in five diseased", mix, "eff", 5)
    yield _beside_stock(bench, "The same, all diseased", diseased, "eff", None)
    paths = bench.camera_files(few)
    yield _beside_stock(bench, "One eye in five diseased", paths, "eff+den", 2)
    for model, target in (("eff", 8), ("eff+den", 5)):
        yield _beside_stock(bench, "The same with overlays", paths, model, target, overlays=True)
    yield _beside_stock(bench, "CPU, 448 px files to CSV", bench.small_files(many), "eff", 2)


def formats(bench: Bench) -> Iterator[Row]:
    for form in FORMS:
        if form != LARGE_JPEG:
            yield _in_form(bench, form, 2 * bench.count)


def _in_form(bench: Bench, form: str, count: int) -> Row:
    paths = bench.in_form(form, count)
    megabytes = sum(path.stat().st_size for path in paths) / count / 1e6
    row = _beside_stock(bench, f"CPU, {form}, {megabytes:.1f} MB", paths, "eff", FORMS[form].target)
    shutil.rmtree(paths[0].parents[1])
    return row


def agreement(bench: Bench) -> Iterator[Row]:
    for device in dict.fromkeys(["cpu", bench.device]):
        worst = max(_largest_gap(find_model(n), bench.originals, device) for n in BUNDLED_MODELS)
        yield Row(
            f"Largest gap from float32, {device}",
            f"{worst:.1e}",
            target=f"under {_TOLERANCE}",
            met=worst < _TOLERANCE,
        )


def _largest_gap(model: ModelFile, files: list[bytes], device: str) -> float:
    card, fed, network = model.card, model.card.preprocessing, model.network()
    notices: list[str] = []
    inputs = [model_input(field_for(file, fed), fed) for file in files]
    features = []
    for source in encoders_of(model):
        with closing(open_runner(source, device, notices.append)) as run:
            features.append([run(pixels).mean(axis=(1, 2)) for pixels in inputs])
    refuse_takeover(*notices)
    with torch.no_grad():
        ours = network.head(torch.tensor(np.hstack(features)))
        plain = torch.cat([network(torch.tensor(p).permute(2, 0, 1)[None] / 255) for p in inputs])
    gaps = probabilities_of(card, ours.numpy()) - probabilities_of(card, plain.numpy())
    return float(np.abs(gaps).max())


def gpu(bench: Bench) -> Iterator[Row]:
    device = bench.device
    if device == "cpu":
        yield Row("GPU rows", "not measured: no GPU")
        return
    for name in ("eff", "eff+den"):
        model = find_model(name)
        try:
            ours = _model_seconds(model, device)
        except RuntimeError as error:
            raise CheckFailedError(f"The GPU failed ({explain(error)}).") from error
        for batch, target in _GPU_TARGETS.items():
            theirs = stock.model_seconds(model, batch, device)
            work = f"GPU, model only, batch {batch}, {name}"
            yield ratio_row(work, ours[batch] / batch, theirs / batch, target)
    yield _beside_stock(
        bench,
        "GPU, camera JPEGs to CSV",
        bench.camera_files(20 * bench.count),
        "eff",
        4,
        device=device,
    )


def _model_seconds(model: ModelFile, device: str) -> dict[int, float]:
    """By batch size, the best of five."""
    with batch_runner(model, device) as run:
        return {n: min(repeat(partial(run, n), repeat=5, number=1)) for n in _GPU_TARGETS}


def training(bench: Bench) -> Iterator[Row]:
    """The whole of eff at 448 px. FundusDesk's time includes its validation, and stock has none."""
    for device in dict.fromkeys(["cpu", bench.device]):
        on_cpu = device == "cpu"
        batch = _TRAINING_BATCH * (1 if on_cpu else 4)
        # The clinic's mix has too few distinct photographs to split.
        files = bench.camera_files(bench.count * (1 if on_cpu else 10), all_diseased=True)
        folder = files[0].parents[1]
        run = RunFolder(bench.scratch / f"run-{device}")
        changes = (
            "start=bundled",
            "size=448",
            "head=linear",
            f"batch_size={batch}",
            "test_share=0",
        )
        settings = [part for change in changes for part in ("--set", change)]
        run_command(
            "train",
            folder,
            "--recipe",
            "published-dr",
            "--epochs",
            2,
            "--out",
            run.path,
            "--device",
            device,
            *settings,
        )
        seconds = [event["seconds"] for event in run.events() if event["kind"] == "epoch"][-1]
        trained = run.splits.read_text("utf-8").count(",train,")
        theirs = _afresh(stock.training_rate, find_model("eff"), folder, batch, device)
        yield ratio_row(
            f"Training on camera files, {device}",
            seconds / trained,
            1 / theirs,
            1.5 if on_cpu else 3,
        )

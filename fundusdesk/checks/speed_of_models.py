"""Screening and training, timed beside the stock pipeline."""

import multiprocessing
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch

from fundusdesk.analysis.preprocess import field_for
from fundusdesk.analysis.screener import Screener
from fundusdesk.checks import stock
from fundusdesk.checks.bench import FORMS, Bench, Row, ratio_row, run_command
from fundusdesk.models.card import GRADABLE
from fundusdesk.models.catalogue import BUNDLED_MODELS, DEFAULT_MODEL, find_model
from fundusdesk.models.probabilities import probabilities_of
from fundusdesk.models.runners.devices import choose_device
from fundusdesk_trainer.evaluation.cost import batch_runner
from fundusdesk_trainer.training.run_folder import RunFolder

_TOLERANCE = 0.01
_TRAINING_BATCH = 8


def _afresh(measure: Callable[..., float], *arguments: object) -> float:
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
    # The stock pipeline gets two tries, one for each batch size; so does FundusDesk.
    ours = min(
        bench.command_seconds(paths, "--model", model, "--device", device, *saving)
        for _ in range(2)
    )
    theirs = _afresh(
        stock.screening_seconds, find_model(model), paths, bench.scratch, overlays, device
    )
    return ratio_row(f"{work}, {model}", ours / len(paths), theirs / len(paths), target)


def folders(bench: Bench) -> Iterator[Row]:
    paths = bench.camera_files(bench.count)
    # Enough files for eff to run for seconds, as the others do.
    for model, files, target in (
        ("eff", bench.camera_files(3 * bench.count), 5),
        ("eff+den", paths, 2),
    ):
        yield _beside_stock(bench, "CPU, camera JPEGs to CSV", files, model, target)
    for model, target in (("eff", 8), ("eff+den", 5)):
        yield _beside_stock(bench, "The same with overlays", paths, model, target, overlays=True)
    yield _beside_stock(
        bench, "CPU, 448 px files to CSV", bench.small_files(2 * bench.count), "eff", 2
    )


def formats(bench: Bench) -> Iterator[Row]:
    for form in FORMS:
        paths = bench.in_form(form, bench.count // 2)
        yield _beside_stock(bench, f"CPU, {form}", paths, "eff", None)
        shutil.rmtree(paths[0].parents[1])


def agreement(bench: Bench) -> Iterator[Row]:
    for device in dict.fromkeys(["cpu", choose_device("auto")]):
        worst = 0.0
        for model in map(find_model, BUNDLED_MODELS):
            network = model.network()
            with Screener(model, "cpu" if device == "cpu" else "auto") as screener, torch.no_grad():
                for content in bench.originals:
                    field = field_for(content, model.card.preprocessing)
                    logits = network(torch.tensor(field.pixels).permute(2, 0, 1)[None] / 255)
                    plain = dict(
                        zip(
                            model.card.output_names,
                            probabilities_of(model.card, logits.numpy())[0],
                            strict=True,
                        )
                    )
                    gaps = (
                        abs(p - plain[name])
                        for name, p in screener.screen(field).probabilities.items()
                        # Another model shows the lower of its own and the default one's.
                        if name != GRADABLE or model.card.name == DEFAULT_MODEL
                    )
                    worst = max(worst, max(gaps, default=0))
        yield Row(
            f"Largest gap from float32, {device}",
            f"{worst:.1e}",
            target=f"under {_TOLERANCE}",
            met=worst < _TOLERANCE,
        )


def gpu(bench: Bench) -> Iterator[Row]:
    device = choose_device("auto")
    if device == "cpu":
        yield Row("GPU rows", "not measured: no GPU")
        return
    for name in ("eff", "eff+den"):
        model = find_model(name)
        size = model.card.preprocessing.size
        with batch_runner(model, device, np.full((size, size, 3), 128, np.uint8)) as run:
            for batch, target in ((1, 6), (100, 2), (1000, 2)):
                times = []
                for _ in range(5):
                    started = time.perf_counter()
                    run(batch)
                    times.append(time.perf_counter() - started)
                theirs = stock.model_seconds(model, batch, device)
                yield ratio_row(
                    f"GPU, model only, batch {batch}, {name}",
                    min(times) / batch,
                    theirs / batch,
                    target,
                )
    yield _beside_stock(
        bench,
        "GPU, camera JPEGs to CSV",
        bench.camera_files(20 * bench.count),
        "eff",
        4,
        device=device,
    )


def training(bench: Bench) -> Iterator[Row]:
    """The whole of eff at 448 px. FundusDesk's time includes its validation, and stock has none."""
    for device in dict.fromkeys(["cpu", choose_device("auto")]):
        on_cpu = device == "cpu"
        batch = _TRAINING_BATCH * (1 if on_cpu else 4)
        folder = bench.camera_files(bench.count * (1 if on_cpu else 10))[0].parents[1]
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

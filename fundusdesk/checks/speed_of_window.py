"""The window, timed as a user meets it. Each measurement runs in a process of its own."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from fundusdesk.checks import ARCHIVE, speed_of_outlines
from fundusdesk.folders import cache_folder, data_folder

if TYPE_CHECKING:
    from fundusdesk.checks.bench import Bench, Row
    from fundusdesk.ui.window import MainWindow


def best_start(bench: "Bench") -> dict[str, float]:
    """Seconds to the window, and to its first result, each time with new records."""
    starts = [_with_new_records(bench, "start", 8) for _ in range(1 + bench.tries)]
    return {key: min(start[key] for start in starts) for key in starts[0]}


def _with_new_records(bench: "Bench", probe: str, files: int) -> dict[str, float]:
    folder = bench.camera_files(files)[0].parents[1]
    shutil.rmtree(data_folder())
    return bench.probed(probe, folder)


def start(bench: "Bench") -> Iterator["Row"]:
    from fundusdesk.checks.bench import against

    imports = min(bench.probed("imports", bench.source)["done_at"] for _ in range(1 + bench.tries))
    shutil.rmtree(cache_folder())
    first_ever, usual = _with_new_records(bench, "start", 8), best_start(bench)
    yield against("Window drawn, against importing torch and timm", usual["drawn_at"], imports, 0.5)
    yield against("First result, against the same", usual["result_at"], imports, 0.35)
    yield against("First result after installing", first_ever["result_at"], imports, 1.5)
    command = min(_seconds_for_one_file(bench) for _ in range(1 + bench.tries))
    yield against("One file by the command line, from start to exit", command, imports, 0.35)


def _seconds_for_one_file(bench: "Bench") -> float:
    from fundusdesk.checks.bench import run_command

    healthy, started = bench.camera_files(8)[1], time.perf_counter()
    run_command("screen", healthy, "--out", bench.scratch / "results.csv")
    return time.perf_counter() - started


def window(bench: "Bench") -> Iterator["Row"]:
    from fundusdesk.checks.bench import against, limit_row

    paths = bench.camera_files(4 * bench.count)
    runs = [
        (_with_new_records(bench, "folder", len(paths)), bench.command_seconds(paths))
        for _ in range(bench.tries)
    ]
    in_window, by_command = (
        min(run["seconds"] for run, _ in runs),
        min(seconds for _, seconds in runs),
    )
    yield against(
        f"{len(paths)} camera files in the window, against the command line",
        in_window,
        by_command,
        1.1,
    )
    yield limit_row(
        "Next photograph with its overlay, slowest of 40",
        1000 * max(run["next"] for run, _ in runs),
        100,
        "ms",
    )

    _grow_archive()
    archive = bench.probed("archive", bench.small_files(4 * bench.count)[0].parents[1])
    yield limit_row(f"{ARCHIVE:,} photographs: first rows", archive["first_rows"], 1, "s")
    yield limit_row(
        "The same: longest stall while screening, sorting, filtering and scrolling",
        1000 * archive["stall"],
        100,
        "ms",
    )
    yield limit_row("The same: memory of both processes", archive["bytes"] / 1e9, 1.5, "GB")


def probe(name: str, folder: Path) -> str:
    """Times that end in `_at` are on the wall clock, for the process that started this one."""
    if name == "imports":
        for library in ("torch", "timm"):
            import_module(library)
        return json.dumps({"done_at": time.time()})
    from fundusdesk.ui.background.engine_process import start_ahead

    start_ahead()  # as `fundusdesk open` does
    from fundusdesk.ui.driving import driven_window

    probes = {
        "start": _start,
        "folder": _folder,
        "archive": _archive,
        "outlines": speed_of_outlines.probe,
    }
    with driven_window([folder] if name == "start" else []) as opened:
        return json.dumps(probes[name](opened, folder))


def _start(opened: "MainWindow", folder: Path) -> dict[str, float]:
    from fundusdesk.ui.driving import wait_until

    wait_until(opened.windowHandle().isExposed)
    opened.repaint()
    drawn = time.time()
    wait_until(lambda: opened.screening.result.photograph)
    return {"drawn_at": drawn, "result_at": time.time()}


def _folder(opened: "MainWindow", folder: Path) -> dict[str, float]:
    from fundusdesk.ui.driving import run_until, wait_until

    wait_until(lambda: opened.desk.jobs.idle)
    started = time.perf_counter()
    opened.open_paths([folder])
    run_until(opened.batches.ended)
    seconds = time.perf_counter() - started
    wait_until(lambda: opened.desk.jobs.idle)
    canvas, waits = opened.screening.viewer.canvas, []
    if not opened.screening.viewer.heat.on.isChecked():
        opened.screening.viewer.heat.on.click()
    for step in [-ARCHIVE, *[1] * 40]:
        started = time.perf_counter()
        opened.screening.worklist.step(step)
        wait_until(lambda: canvas.switches.heat and not canvas.image.isNull())
        canvas.repaint()
        waits.append(time.perf_counter() - started)
    return {"seconds": seconds, "next": max(waits[1:])}


def _archive(opened: "MainWindow", folder: Path) -> dict[str, float]:
    import psutil

    from fundusdesk.ui.driving import wait_until

    worklist = opened.screening.worklist
    started = time.perf_counter()
    worklist.widen("all")
    wait_until(lambda: len(worklist.model.ids) >= ARCHIVE)
    worklist.view.repaint()
    first_rows = time.perf_counter() - started
    wait_until(lambda: opened.desk.jobs.idle)
    opened.open_paths([folder])
    stall = wait_until(lambda: len(worklist.model.ids) < ARCHIVE)

    def sort(order: int) -> None:
        worklist.order.setCurrentIndex(order)
        worklist.order.activated.emit(order)

    bar = worklist.view.verticalScrollBar()
    actions: list[Callable[[], object]] = [
        partial(worklist.widen, "all"),
        *(partial(sort, order) for order in (1, 2, 3, 0)),
        *(partial(worklist.set_filter, name) for name in ("Refer", "Routine", "All")),
        *(partial(worklist.search.setText, text) for text in ("12", "")),
        *(partial(bar.setValue, place * 500_000) for place in range(10)),
    ]
    for action in actions:
        started = time.perf_counter()
        action()
        stall = max(
            stall, time.perf_counter() - started, wait_until(partial(_has_passed, started + 0.35))
        )
    ours = psutil.Process(os.getpid())
    memory = sum(process.memory_info().rss for process in [ours, *ours.children()])
    return {"first_rows": first_rows, "stall": stall, "bytes": memory}


def _has_passed(moment: float) -> bool:
    return time.perf_counter() > moment


def _grow_archive() -> None:
    from fundusdesk.storage.archive import grow_archive
    from fundusdesk.storage.settings import UserSettings

    with UserSettings().open_store() as store:
        grow_archive(store, ARCHIVE)

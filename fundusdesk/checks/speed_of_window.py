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

from fundusdesk.folders import cache_folder, data_folder

if TYPE_CHECKING:
    from fundusdesk.checks.bench import Bench, Row
    from fundusdesk.ui.window import MainWindow

_ARCHIVE = 100_000
_TRIES = 3


def window(bench: "Bench") -> Iterator["Row"]:
    from fundusdesk.checks.bench import Row, limit_row, run_command

    def probed(name: str, folder: Path, fresh: bool = True) -> dict[str, float]:
        if fresh:
            shutil.rmtree(data_folder())
        started = time.time()
        answer = json.loads(run_command("speed", folder, "--probe", name).splitlines()[-1])
        return {
            key: value - started if key.endswith("_at") else value for key, value in answer.items()
        }

    def against(work: str, ours: float, baseline: float, most: float | None) -> Row:
        met = ours <= most * baseline if most else None
        return Row(
            work,
            f"{ours:.2f} s",
            f"{baseline:.2f} s",
            f"{ours / baseline:.2f}×",
            f"at most {most:g}×" if most else "",
            met,
        )

    paths = bench.camera_files(4 * bench.count)
    folder, few = paths[0].parents[1], bench.camera_files(8)[0].parents[1]
    imports = min(probed("imports", few)["done_at"] for _ in range(_TRIES))
    shutil.rmtree(cache_folder())
    first_ever, *starts = (probed("start", few) for _ in range(1 + _TRIES))
    yield against(
        "Window drawn, against importing torch and timm",
        min(s["drawn_at"] for s in starts),
        imports,
        0.5,
    )
    yield against(
        "First result, against the same", min(s["result_at"] for s in starts), imports, 1.5
    )
    yield against("First result after installing", first_ever["result_at"], imports, 1.5)

    runs = [(probed("folder", folder), bench.command_seconds(paths)) for _ in range(_TRIES)]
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
    archive = probed("archive", bench.small_files(4 * bench.count)[0].parents[1], fresh=False)
    yield limit_row(f"{_ARCHIVE:,} photographs: first rows", archive["first_rows"], 1, "s")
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

    with driven_window([folder] if name == "start" else []) as opened:
        return json.dumps(
            {"start": _start, "folder": _folder, "archive": _archive}[name](opened, folder)
        )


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
    for step in [-_ARCHIVE, *[1] * 40]:
        started = time.perf_counter()
        opened.screening.worklist.step(step)
        wait_until(lambda: opened.screening.viewer.heat and not canvas.image.isNull())
        canvas.repaint()
        waits.append(time.perf_counter() - started)
    return {"seconds": seconds, "next": max(waits[1:])}


def _archive(opened: "MainWindow", folder: Path) -> dict[str, float]:
    import psutil

    from fundusdesk.ui.driving import wait_until

    worklist = opened.screening.worklist
    started = time.perf_counter()
    worklist.widen("all")
    wait_until(lambda: len(worklist.model.ids) >= _ARCHIVE)
    worklist.view.repaint()
    first_rows = time.perf_counter() - started
    wait_until(lambda: opened.desk.jobs.idle)
    opened.open_paths([folder])
    stall = wait_until(lambda: len(worklist.model.ids) < _ARCHIVE)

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
        grow_archive(store, _ARCHIVE)

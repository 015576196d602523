"""How soon outlines show in the window, and what `--outlines` costs a folder."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from fundusdesk.folders import data_folder

if TYPE_CHECKING:
    from fundusdesk.checks.bench import Bench, Row
    from fundusdesk.ui.window import MainWindow

_LIMIT_MS = 500
_OPENINGS = 8


def outlines(bench: "Bench") -> Iterator["Row"]:
    from fundusdesk.checks.bench import Row, limit_row

    paths = bench.camera_files(max(4 * bench.count, 8 * _OPENINGS))
    shutil.rmtree(data_folder(), ignore_errors=True)
    slowest = bench.probed("outlines", paths[0].parents[1])
    for key, work in {
        "open": "Outlines on opening a photograph",
        "next": "The same, until the next one's are ready too",
        "busy": "Outlines on opening, while a folder is being screened",
    }.items():
        if key in slowest:
            yield limit_row(f"{work}: slowest", 1000 * slowest[key], _LIMIT_MS, "ms")

    paths = bench.camera_files(bench.count)
    plain, masked = (
        min(bench.command_seconds(paths, *options) for _ in range(bench.tries)) / len(paths)
        for options in ((), ("--outlines", str(bench.scratch / "masks")))
    )
    yield Row(
        "Camera files with --outlines, against without",
        *(f"{1000 * masked:.1f} ms", f"{1000 * plain:.1f} ms", f"{masked / plain:.2f}×"),
    )


def probe(opened: "MainWindow", folder: Path) -> dict[str, float]:
    """In seconds. Only photographs that screening left without outlines are opened."""
    from fundusdesk.services.outlines import lacks_outlines
    from fundusdesk.ui.driving import wait_until

    store, jobs, page = opened.desk.store, opened.desk.jobs, opened.screening
    view, waits = page.viewer.canvas, list[tuple[str, float]]()

    def open_one(key: str) -> float:
        ids = page.worklist.after_current()[2:]
        bare = [lacks_outlines(photograph.analysis) for photograph in store.photographs(ids)]
        place = next((at for at in range(len(ids) - 1) if bare[at] and bare[at + 1]), None)
        started = time.perf_counter()
        if place is not None:
            page.worklist.reveal(ids[place])
            wait_until(
                lambda: (
                    view.photograph
                    and view.photograph.id == ids[place]
                    and not (lacks_outlines(view.photograph.analysis) or view.image.isNull())
                )
            )
            view.repaint()
            waits.append((key, time.perf_counter() - started))
        return started

    def pause() -> None:
        until = time.perf_counter() + _LIMIT_MS / 1000
        wait_until(lambda: time.perf_counter() > until)

    first, second = sorted(folder.iterdir())
    opened.open_paths([first])
    wait_until(lambda: not opened.batches.busy and page.worklist.settled and jobs.idle)
    for _ in range(_OPENINGS):
        started = open_one("open")
        wait_until(lambda: jobs.idle)
        waits.append(("next", time.perf_counter() - started))

    earlier = set(page.worklist.model.ids)
    opened.open_paths([second])
    # The list turns to the new folder, which would close a photograph that was opened before that.
    wait_until(lambda: earlier.isdisjoint(page.worklist.model.ids))
    while opened.batches.busy:
        pause()
        if opened.batches.busy:
            open_one("busy")
    return {key: max(seconds for its, seconds in waits if its == key) for key, _ in waits}

"""The frozen app, timed beside the FundusDesk that runs `speed`."""

from collections.abc import Iterator
from dataclasses import replace

from fundusdesk.checks.bench import Bench, Row, against
from fundusdesk.checks.speed_of_window import best_start


def frozen(bench: Bench) -> Iterator[Row]:
    if not bench.app:
        yield Row("The frozen app", "not measured: no --app")
        return
    paths = bench.camera_files(4 * bench.count)
    its, ours = (
        best_start(one) | {"files": min(one.command_seconds(paths) for _ in range(one.tries))}
        for one in (replace(bench, command=[str(bench.app.absolute())]), bench)
    )
    for key, work in {
        "drawn_at": "window drawn",
        "result_at": "first result",
        "files": f"{len(paths)} camera files",
    }.items():
        yield against(f"Frozen app, against this one: {work}", its[key], ours[key])

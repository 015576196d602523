"""Ten times the files should take ten times as long, and no more memory."""

import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from fundusdesk.checks.bench import Bench, Row, limit_row
from fundusdesk.progress import finish
from fundusdesk.services.exports import export_table
from fundusdesk.services.screeners import Screeners
from fundusdesk.services.screening import screen, warm_up
from fundusdesk.storage.listing import Query, list_ids
from fundusdesk.storage.settings import Clinic, UserSettings
from fundusdesk.storage.store import Store
from fundusdesk.ui.application import start_application
from fundusdesk.ui.reports.saving import save_reports
from fundusdesk_trainer.data.audit import audit_dataset
from fundusdesk_trainer.data.dataset import load_dataset
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.tasks import Task

_MOST_GROWTH = 11
_FLAT = 1.1
_MOST_MEGABYTES = 400


def scale(bench: Bench) -> Iterator[Row]:
    start_application()
    counts = (2 * bench.count, 20 * bench.count)
    few, many = (_times(bench, count) for count in counts)
    label = f"{counts[1]:,} files against {counts[0]:,}"
    for work, seconds in many.items():
        growth = seconds / few[work]
        yield Row(
            f"{work}, {label}",
            f"{seconds:.2f} s",
            f"{few[work]:.2f} s",
            f"{growth:.1f}×",
            f"at most {_MOST_GROWTH}×",
            growth <= _MOST_GROWTH,
        )
    less, more = (_peak_megabytes(bench, bench.small_files(count)) for count in counts)
    yield Row(
        f"Screening's memory, {label}",
        f"{more:.0f} MB",
        f"{less:.0f} MB",
        f"{more / less:.2f}×",
        "flat",
        more / less < _FLAT,
    )


def _times(bench: Bench, count: int) -> dict[str, float]:
    paths = bench.small_files(count)
    folder, out = paths[0].parents[1], bench.scratch / f"records-{count}"
    out.mkdir()
    with Store(out) as store, Screeners() as screeners:
        settings = UserSettings(grader="speed")
        warm_up(store, settings, screeners)

        def export() -> None:
            export_table(store, Query(), out / "photographs.xlsx")
            export_table(store, Query("exams"), out / "exams.csv")

        works: dict[str, Callable[[], object]] = {
            "Import": lambda: finish(screen(store, settings, screeners, [folder])),
            "Export": export,
            "Reports": lambda: finish(
                save_reports(
                    store,
                    list_ids(store, Query("exams"))[: count // 8],
                    Clinic(),
                    out,
                    False,
                    False,
                )
            ),
            "Audit": lambda: audit_dataset(finish(load_dataset([SourceSpec(path=folder)], Task()))),
        }
        times = {"Screen": bench.command_seconds(paths)}
        for name, work in works.items():
            started = time.perf_counter()
            work()
            times[name] = time.perf_counter() - started
    return times


def memory(bench: Bench) -> Iterator[Row]:
    bench.command_seconds(bench.camera_files(8))  # a first start makes the encoders' graphs
    count = 3 * bench.count
    for work, paths in (
        ("camera JPEGs", bench.camera_files(count)),
        ("TIFF", bench.in_form("TIFF", count)),
    ):
        peak = _peak_megabytes(bench, paths)
        yield limit_row(f"Memory while screening {work}", peak, _MOST_MEGABYTES, "MB")
    shutil.rmtree(paths[0].parents[1])


def _peak_megabytes(bench: Bench, paths: list[Path]) -> float:
    folder = paths[0].parents[1]
    command = [*bench.command, "screen", str(folder), "--out", str(bench.scratch / "results.csv")]
    peak = 0
    with (
        psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process,
        suppress(psutil.NoSuchProcess),
    ):
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    return peak / 1e6

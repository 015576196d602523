"""Letters, and the audit of a clinic with 100,000 patients."""

import shutil
import time
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path

from fundusdesk.checks import ARCHIVE
from fundusdesk.checks.bench import Bench, Row, limit_row
from fundusdesk.clinic.audit import Period
from fundusdesk.clinic.follow_up import days_after
from fundusdesk.folders import SAMPLE
from fundusdesk.progress import finish
from fundusdesk.reports.letter_choice import Letters
from fundusdesk.services.audit import overview, save_audit
from fundusdesk.services.screeners import Screeners
from fundusdesk.services.screening import screen
from fundusdesk.services.upkeep import tidy_copies
from fundusdesk.storage.archive import add_visits
from fundusdesk.storage.graded_archive import grade_archive
from fundusdesk.storage.listing import Query, list_ids
from fundusdesk.storage.settings import Clinic, UserSettings
from fundusdesk.storage.store import Store
from fundusdesk.ui.application import start_application
from fundusdesk.ui.reports.saving import save_reports

_PHOTOGRAPHS, _VISITS = 8, 3
_LETTER_MS = {Letters.BOTH: 1000, Letters.PATIENT: 100}


def letters(bench: Bench) -> Iterator[Row]:
    """Of diseased eyes, which have the most outlines to draw."""
    start_application()
    photographs = bench.camera_files(_PHOTOGRAPHS, all_diseased=True)[0].parents[1]
    with _store_with(bench.scratch / "letters", photographs) as store:
        finish(tidy_copies(store))
        exams, out = list_ids(store, Query("exams")), bench.scratch / "written"
        for which, limit in _LETTER_MS.items():
            seconds = _best(
                bench,
                lambda: finish(save_reports(store, exams, Clinic(), out, False, False, which)),  # noqa: B023
            )
            what = "Both letters" if which is Letters.BOTH else "The patient's letter"
            yield limit_row(f"{what} as a PDF, an exam", 1000 * seconds / len(exams), limit, "ms")


def clinic_audit(bench: Bench) -> Iterator[Row]:
    seed = Path(shutil.copy(SAMPLE, bench.scratch / f"nobody{SAMPLE.suffix}"))
    today, out = date.today().isoformat(), bench.scratch / "audit.xlsx"
    year = Period(days_after(today, -730), days_after(today, -366))
    with _store_with(bench.scratch / "audited", seed) as store:
        add_visits(store, ARCHIVE, _VISITS)
        grade_archive(store)
        works: dict[str, tuple[Callable[[], object], float]] = {
            "page, one year": (lambda: overview(store, year), 1.5),
            f"page, all {_VISITS} years": (lambda: overview(store, Period()), 3),
            "spreadsheet, one year": (lambda: save_audit(store, year, out), 6),
        }
        for what, (work, limit) in works.items():
            name = f"Audit {what} of {ARCHIVE:,} patients"
            yield limit_row(name, _best(bench, work), limit, "s")


def _store_with(folder: Path, photographs: Path) -> Store:
    folder.mkdir()
    store, settings = Store(folder), UserSettings(grader="speed", device="cpu")
    with Screeners() as screeners:
        finish(screen(store, settings, screeners, [photographs], outline_all=True))
    return store


def _best(bench: Bench, work: Callable[[], object]) -> float:
    def seconds() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(seconds() for _ in range(bench.tries))

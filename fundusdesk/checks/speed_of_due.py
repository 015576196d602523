"""The Due list of a clinic with 100,000 patients."""

import time
from collections.abc import Iterator
from datetime import date
from itertools import chain

from fundusdesk.checks import ARCHIVE
from fundusdesk.checks.bench import Bench, Row, limit_row
from fundusdesk.clinic.masking import Mask
from fundusdesk.reports.due_table import due_row
from fundusdesk.storage.archive import add_visits
from fundusdesk.storage.due import DueQuery, due_ids
from fundusdesk.storage.listing import masked_ids
from fundusdesk.storage.store import Store

_VISITS = 3
_SCREENFUL = 24
_LIMIT_MS = 200


def due_list(bench: Bench) -> Iterator[Row]:
    """The worst case: everyone is overdue. Timed as the window asks, to its first rows."""
    today = date.today().isoformat()
    (folder := bench.scratch / "due").mkdir()
    with Store(folder) as store:
        add_visits(store, ARCHIVE, _VISITS)
        started = time.perf_counter()
        query = DueQuery(today, without=masked_ids(store, "exams", Mask("speed", False, True)))
        ids = list(chain.from_iterable(due_ids(store, query).values()))
        for exam in store.exams(ids[:_SCREENFUL]):
            due_row(store, exam, today)
        milliseconds = 1000 * (time.perf_counter() - started)
    work = f"Due list of {len(ids):,} rows, {ARCHIVE:,} patients with {_VISITS} exams each"
    yield limit_row(work, milliseconds, _LIMIT_MS, "ms")

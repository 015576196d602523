"""A long list must import in time that grows with it, and a search must answer at once."""

import time
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import product
from pathlib import Path

from fundusdesk.checks import ARCHIVE
from fundusdesk.checks.bench import Bench, Row, limit_row
from fundusdesk.intake.list_columns import propose_columns
from fundusdesk.intake.patient_list import read_patients, read_sheet
from fundusdesk.progress import finish
from fundusdesk.services.register import import_rows, preview
from fundusdesk.storage.patients import search_patients
from fundusdesk.storage.store import Store
from fundusdesk.tables import write_table

_MOST_GROWTH = 12
_SEARCH_MS = 200
_HEADER = ["Patient id", "Surname", "First name", "Birth date", "Sex", "GP", "VA right", "VA left"]
_NAMES = [
    "".join(parts).title() for parts in product(["ka", "lö", "mi", "né", "ru", "ta"], repeat=4)
]
_SEARCHES = ("a", "0004321", "kalomine ru", "Tarunémi, Ka", "27/04/1961", "ka 1961", "nobody")


def register(bench: Bench) -> Iterator[Row]:
    most = ARCHIVE if bench.tries > 1 else ARCHIVE // 10
    few, many = (_import_seconds(bench.scratch / f"register-{n}", n) for n in (most // 10, most))
    yield Row(
        f"Import a list, {most:,} patients against {most // 10:,}",
        *(f"{many:.2f} s", f"{few:.2f} s", f"{many / few:.1f}×", f"at most {_MOST_GROWTH}×"),
        many / few <= _MOST_GROWTH,
    )
    with Store(bench.scratch / f"register-{most}") as store:
        slowest = max(
            min(_search_ms(store, text) for _ in range(bench.tries)) for text in _SEARCHES
        )
    work = f"Find a patient among {most:,}, slowest of {len(_SEARCHES)} searches"
    yield limit_row(work, slowest, _SEARCH_MS, "ms")


def _import_seconds(folder: Path, count: int) -> float:
    folder.mkdir()
    write_table(folder / "list.csv", _HEADER, map(_made_up, range(1, count + 1)))
    with Store(folder) as store:
        started = time.perf_counter()
        sheet = read_sheet(folder / "list.csv")
        listed = read_patients(sheet, propose_columns(sheet.header), None, date.today())
        finish(import_rows(store, preview(store, listed).rows, "speed", []))
        return time.perf_counter() - started


def _made_up(number: int) -> list[str]:
    names = (_NAMES[number * step % len(_NAMES)] for step in (1, 11))
    born = date(1930, 1, 1) + timedelta(number * 7 % 25_000)
    return [
        f"{number:07}",
        *names,
        f"{born:%d/%m/%Y}",
        "FM"[number % 2],
        "Dr Example",
        "6/9",
        "6/6",
    ]


def _search_ms(store: Store, text: str) -> float:
    started = time.perf_counter()
    search_patients(store, text)
    return 1000 * (time.perf_counter() - started)

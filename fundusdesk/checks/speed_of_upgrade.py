"""How long a large store takes to open the first time after an upgrade."""

import time
from collections.abc import Iterator

from fundusdesk.checks import ARCHIVE
from fundusdesk.checks.bench import Bench, Row
from fundusdesk.progress import finish
from fundusdesk.services.screeners import Screeners
from fundusdesk.services.screening import screen
from fundusdesk.storage.archive import grow_archive
from fundusdesk.storage.earlier_store import copy_as_version_2
from fundusdesk.storage.settings import UserSettings
from fundusdesk.storage.store import STORE_FILE, Store


def upgrade(bench: Bench) -> Iterator[Row]:
    current, earlier = bench.scratch / "current-store", bench.scratch / "earlier-store"
    current.mkdir()
    with Store(current) as store, Screeners() as screeners:
        finish(screen(store, UserSettings(), screeners, bench.small_files(10)))
        grow_archive(store, ARCHIVE)
    copy_as_version_2(current, earlier)
    megabytes = (earlier / STORE_FILE).stat().st_size / 1e6
    started = time.perf_counter()
    Store(earlier).close()
    work = f"Upgrading {ARCHIVE:,} photographs' records ({megabytes:.0f} MB), with their backup"
    yield Row(work, f"{time.perf_counter() - started:.1f} s")

"""Results kept by photograph, so that slow work on a data set is done once and can resume."""

import sqlite3
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path

from fundusdesk.folders import cache_folder
from fundusdesk.progress import Progress
from fundusdesk.workers import core_count, map_ahead

_COMMIT_EVERY = 200


def cached_map(
    name: str,
    step: str,
    work: Callable[[Path], bytes],
    files: Sequence[tuple[str, Path]],
    workers: int | None = None,
) -> Generator[Progress, None, list[bytes]]:
    """`work` for each of the (key, path) `files`, unless the cache called `name` has it."""
    with closing(sqlite3.connect(cache_folder() / f"{name}.sqlite", timeout=60)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)")
        results: dict[str, bytes] = {}
        for key, _ in files:
            results.update(cache.execute("SELECT key, value FROM results WHERE key = ?", [key]))
        missing = {key: path for key, path in files if key not in results}
        unsaved = []
        with closing(map_ahead(work, missing.values(), workers or core_count())) as computed:
            for done, (key, value) in enumerate(zip(missing, computed, strict=True), 1):
                results[key] = value
                unsaved.append((key, value))
                if len(unsaved) == _COMMIT_EVERY or done == len(missing):
                    with cache:
                        cache.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", unsaved)
                    unsaved.clear()
                yield Progress(step, done, len(missing))
    return [results[key] for key, _ in files]

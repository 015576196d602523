"""Results kept by photograph, so that slow work on a data set is done once and can resume."""

import sqlite3
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from fundusdesk.folders import cache_folder
from fundusdesk.progress import Progress
from fundusdesk.workers import core_count, map_ahead

_COMMIT_EVERY = 200


def cached_map[Result](
    name: str,
    step: str,
    work: Callable[[Path], bytes],
    files: Sequence[tuple[str, Path]],
    workers: int | None = None,
    *,
    parse: Callable[[bytes], Result],
) -> Generator[Progress, None, list[Result]]:
    """`work` for each of the (key, path) `files`, unless the cache called `name` has it.

    A damaged cache is made again, and so is a result that `parse` refuses.
    """
    path = cache_folder() / f"{name}.sqlite"
    results: dict[str, Result] = {}
    with closing(_open(path)) as cache:
        for key, _ in files:
            for (value,) in cache.execute("SELECT value FROM results WHERE key = ?", [key]):
                with suppress(ValueError, TypeError):
                    results[key] = parse(value)
        missing = {key: path for key, path in files if key not in results}
        unsaved = []
        with closing(map_ahead(work, missing.values(), workers or core_count())) as computed:
            for done, (key, value) in enumerate(zip(missing, computed, strict=True), 1):
                results[key] = parse(value)
                unsaved.append((key, value))
                if len(unsaved) == _COMMIT_EVERY or done == len(missing):
                    with cache:
                        cache.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", unsaved)
                    unsaved.clear()
                yield Progress(step, done, len(missing))
    return [results[key] for key, _ in files]


def _open(path: Path) -> sqlite3.Connection:
    if _is_damaged(path):
        path.unlink()
    cache = sqlite3.connect(path, timeout=60)
    cache.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)")
    return cache


def _is_damaged(path: Path) -> bool:
    with closing(sqlite3.connect(path, timeout=60)) as cache:
        try:
            return bool(cache.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",))
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise
            return True

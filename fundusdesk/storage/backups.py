"""Daily backups, going back to one, and erasing a patient from all of them."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

from fundusdesk.clinic.photographs import Photograph
from fundusdesk.errors import UserError, explain
from fundusdesk.saving import atomic_path
from fundusdesk.storage.database import DamagedStoreError, Database
from fundusdesk.storage.privacy import make_file, make_folder
from fundusdesk.storage.store import BACKUPS, STORE_FILE, Store

KEPT_BACKUPS = 7
REVIEWED_LABELS = "reviewed.csv"


def list_backups(folder: Path) -> list[Path]:
    """Latest first."""
    return sorted((folder / BACKUPS).glob("*.sqlite"), reverse=True)


def back_up_daily(store: Store, *, refresh: bool = False) -> None:
    """Make today's backup if there is none or, with `refresh`, bring it up to date."""
    assert store.folder is not None
    target = store.folder / BACKUPS / f"{date.today()}.sqlite"
    if (refresh or not target.exists()) and store.database.rows(
        "SELECT 1 FROM photographs LIMIT 1"
    ):
        _copy(store, target)
        daily = [path for path in list_backups(store.folder) if "before" not in path.name]
        for old in daily[KEPT_BACKUPS:]:
            old.unlink(missing_ok=True)


def restore(store: Store, backup: Path, who: str) -> None:
    """What is replaced is itself kept as a backup."""
    assert store.folder is not None
    with closing(Database(backup)) as source:
        source.check()
        _copy(store, backup.with_name(f"{_moment()} before restoring.sqlite"))
        with source.reading() as old, store.database.reading() as live:
            old.backup(live)
    store.log(who, "restored a backup", None, after=backup.name)


def set_aside(folder: Path) -> tuple[Path, Path | None]:
    """Move a damaged store away and put the latest sound backup in its place.

    Returns where the damaged files went, and the backup that was used.
    """
    aside = folder / f"damaged {_moment()}"
    make_folder(aside)
    try:
        for file in folder.glob(f"{STORE_FILE}*"):
            file.rename(aside / file.name)
        make_file(folder / STORE_FILE)
        with closing(Database(folder / STORE_FILE)) as fresh:
            for backup in list_backups(folder):
                try:
                    with closing(Database(backup)) as source:
                        source.check()
                        with source.reading() as old, fresh.reading() as live:
                            old.backup(live)
                    return aside, backup
                except DamagedStoreError:
                    for file in backup.parent.glob(f"{backup.name}*"):
                        file.rename(aside / file.name)
    except OSError as error:
        raise UserError(f"Could not set the damaged records aside: {explain(error)}.") from error
    return aside, None


def erase(store: Store, photographs: Sequence[Photograph], who: str) -> None:
    """For good: from the store, its history, its backups and the viewing copies."""
    assert store.folder is not None
    # By content as well as id: after a restore, an id in a backup may be another photograph's.
    doomed = json.dumps([[photograph.id, photograph.content_id] for photograph in photographs])
    for backup in list_backups(store.folder):
        try:
            with closing(Database(backup)) as database:
                _erase_rows(database, doomed)
        except DamagedStoreError:  # it can be neither cleaned nor restored
            for file in backup.parent.glob(f"{backup.name}*"):
                file.unlink()
    with store.database.writing():
        _erase_rows(store.database, doomed)
        store.settle([], [photograph.exam_id for photograph in photographs])
        store.log(who, "erased", None, after=f"{len(photographs)} photographs")
    store.database.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    for photograph in photographs:
        if not store.database.rows(
            "SELECT 1 FROM readings WHERE content_id = ?", photograph.content_id
        ):
            store.copies.remove(photograph.content_id)
    (store.folder / REVIEWED_LABELS).unlink(missing_ok=True)


def _erase_rows(database: Database, doomed: str) -> None:
    pairs = "SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)"
    with database.writing() as connection:
        connection.execute(f"DELETE FROM photographs WHERE (id, content_id) IN ({pairs})", [doomed])
        for table, key, column in (
            ("history", "photograph_id", "id"),
            ("reviews", "content_id", "content_id"),
            ("readings", "content_id", "content_id"),
            ("exams", "id", "exam_id"),
        ):
            kept = f"SELECT {column} FROM photographs WHERE {column} IS NOT NULL"
            connection.execute(
                f"DELETE FROM {table} WHERE {key} IS NOT NULL AND {key} NOT IN ({kept})"
            )


def _copy(store: Store, target: Path) -> None:
    store.database.check()  # damage must not replace a good backup
    make_folder(target.parent)
    with atomic_path(target) as scratch, store.database.reading() as live:
        make_file(scratch)
        with closing(sqlite3.connect(scratch)) as copy:
            live.backup(copy)


def _moment() -> str:
    return datetime.now().strftime("%Y-%m-%d %H.%M.%S")

"""The clinic's store: a folder with the records, the viewing copies and the backups."""

from collections.abc import Callable
from contextlib import closing
from datetime import date
from pathlib import Path

from fundusdesk.errors import UserError
from fundusdesk.progress import Progress
from fundusdesk.saving import atomic_path
from fundusdesk.storage.copies import ViewingCopies
from fundusdesk.storage.database import DamagedStoreError, Database
from fundusdesk.storage.permissions import make_file, make_folder
from fundusdesk.storage.photographs import refresh
from fundusdesk.storage.records import Records
from fundusdesk.storage.schema import VERSION, create_version_2, version_of
from fundusdesk.storage.version_1 import upgrade_version_1
from fundusdesk.storage.version_2 import Report, upgrade_version_2

STORE_FILE = "records.sqlite"
BACKUPS = "backups"
REVIEWED_LABELS = "reviewed.csv"


def unheard(_: Progress) -> None:
    pass


class Store(Records):
    def __init__(self, folder: Path | None, report: Report = unheard) -> None:
        """Without a folder: records that last only as long as this object.

        `report` hears the steps of an upgrade, and nothing if none is needed.
        """
        self.folder = folder
        if folder:
            path = folder / STORE_FILE
            # SQLite would take an emptied or lost file for a new store.
            if not (path.exists() and path.stat().st_size) and list_backups(folder):
                raise DamagedStoreError(path)
            make_file(path)
            make_folder(folder / "copies")
        super().__init__(Database(folder / STORE_FILE if folder else None))
        self.copies = ViewingCopies(folder / "copies" if folder else None)
        _make_current(self, self._back_up_before_upgrading, report)

    @property
    def lasting_folder(self) -> Path:
        assert self.folder is not None
        return self.folder

    def back_up_to(self, target: Path) -> None:
        """What has been committed. It has a connection of its own, so a transaction may be open."""
        make_folder(target.parent)
        with closing(Database(self.lasting_folder / STORE_FILE)) as live:
            live.check()  # damage must not replace a good backup
            with atomic_path(target) as scratch:
                make_file(scratch)
                live.save_as(scratch)

    def _back_up_before_upgrading(self) -> None:
        """One a day, so that trying again on a full disk does not fill it further."""
        self.back_up_to(self.lasting_folder / BACKUPS / f"{date.today()} before upgrading.sqlite")


def open_backup(path: Path) -> Records:
    """To be changed. One of an earlier version is upgraded where it lies."""
    records = Records(Database(path))
    _make_current(records, lambda: None, unheard)
    return records


def list_backups(folder: Path) -> list[Path]:
    """Latest first."""
    return sorted((folder / BACKUPS).glob("*.sqlite"), reverse=True)


def _make_current(records: Records, before_upgrading: Callable[[], None], report: Report) -> None:
    """In one transaction, so that whatever stops it leaves the earlier version whole."""
    database = records.database
    try:
        if version_of(database) == VERSION:
            return
        with records.transaction():
            version = version_of(database)  # read again, now that the lock is ours
            if version > VERSION:
                raise UserError(
                    f"{database.path} was written by a newer FundusDesk. Upgrade to open it."
                )
            if version == 0:
                create_version_2(database)
                upgrade_version_2(records, unheard)
            elif version < VERSION:
                report(Progress("Backing the records up"))
                before_upgrading()
                stale = upgrade_version_1(records, report) if version == 1 else []
                upgrade_version_2(records, report)
                refresh(records, stale)
        database.empty_journal()
    except BaseException:
        records.close()
        raise

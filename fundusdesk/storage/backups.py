"""Daily backups, and going back to one."""

from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from fundusdesk.errors import UserError, explain
from fundusdesk.storage.database import DamagedStoreError, Database
from fundusdesk.storage.listing import has_photographs
from fundusdesk.storage.permissions import make_file, make_folder
from fundusdesk.storage.store import BACKUPS, STORE_FILE, Store, list_backups, open_backup

KEPT_BACKUPS = 7


def back_up_daily(store: Store, *, refresh: bool = False) -> None:
    """Make today's backup if there is none or, with `refresh`, bring it up to date."""
    target = store.lasting_folder / BACKUPS / f"{date.today()}.sqlite"
    due = refresh or not target.exists()
    if due and (has_photographs(store) or store.database.value("SELECT 1 FROM patients LIMIT 1")):
        store.back_up_to(target)
        daily = [path for path in list_backups(store.lasting_folder) if "before" not in path.name]
        for old in daily[KEPT_BACKUPS:]:
            old.unlink(missing_ok=True)


def restore_backup(store: Store, backup: Path) -> None:
    """What is replaced is itself kept as a backup. The backup stays at its own version."""
    if not backup.is_file():
        raise UserError(f"The backup {backup.name} is not there any more.")
    with TemporaryDirectory(prefix=".", suffix=".part", dir=backup.parent) as scratch:
        current = Path(scratch, STORE_FILE)
        with closing(Database(backup)) as source:
            source.check()
            source.save_as(current)
        with open_backup(current) as records:
            store.back_up_to(backup.with_name(f"{_moment()} before restoring.sqlite"))
            records.database.copy_to(store.database)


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
                        source.copy_to(fresh)
                    return aside, backup
                except DamagedStoreError:
                    for file in backup.parent.glob(f"{backup.name}*"):
                        file.rename(aside / file.name)
    except OSError as error:
        raise UserError(f"Could not set the damaged records aside: {explain(error)}.") from error
    return aside, None


def _moment() -> str:
    return datetime.now().strftime("%Y-%m-%d %H.%M.%S")

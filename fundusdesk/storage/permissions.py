"""Who may read the records: their owner, or whoever may write to a shared folder."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from fundusdesk.errors import UserError, explain


def make_folder(path: Path) -> None:
    """A folder inside the store, as open as its parent and no more."""
    if path.is_dir():
        return
    try:
        mode = stat.S_IMODE(path.parent.stat().st_mode)
        # Never a fixed 0o700: Windows takes that as an order not to inherit the access list.
        path.mkdir(mode, exist_ok=True)
        path.chmod(mode)  # the umask would shut out the rest of a shared folder's group
    except OSError as error:
        raise UserError(f"Could not write to {path.parent}: {explain(error)}.") from error


def make_store_folder(path: Path, *, shared: bool) -> None:
    """On Windows a shared one inherits its parent's access list instead."""
    if path.is_dir():
        return
    try:
        path.mkdir(0o770 if shared else 0o700, exist_ok=True)
        if shared and sys.platform != "win32":
            parent = path.parent.stat()
            with suppress(PermissionError):  # not a member: the folder is shared some other way
                os.chown(path, -1, parent.st_gid)
            path.chmod(0o2777 if parent.st_mode & stat.S_IWOTH else 0o2770)
    except OSError as error:
        raise UserError(f"Could not keep records in {path.parent}: {explain(error)}.") from error


def file_mode(folder: Path) -> int:
    return folder.stat().st_mode & 0o666


def make_file(path: Path) -> None:
    """An empty file. SQLite gives its journals the same permissions."""
    if not path.exists():
        try:
            path.touch(0o600)
            path.chmod(file_mode(path.parent))
        except OSError as error:
            raise UserError(f"Could not write to {path.parent}: {explain(error)}.") from error

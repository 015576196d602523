"""Read the files in a ZIP, as if it were a folder. Nothing is unpacked to the disk."""

import io
import zipfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO, Any

from fundusdesk.imaging.files import is_hidden_name, natural_order
from fundusdesk.imaging.picture import UnreadableError

MAX_FILES = 10_000
MAX_UNPACKED_BYTES = 20_000_000_000

# Others are not unpacked a bounded piece at a time, and no camera writes them.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED = 1


class Archive:
    """Any number of threads may use it at once."""

    def __init__(self, source: Path | bytes) -> None:
        file: Any = _Reopening(source) if isinstance(source, Path) else io.BytesIO(source)
        try:
            self._zip = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise UnreadableError("The ZIP file is damaged or cut short.") from error
        entries = [entry for entry in self._zip.infolist() if not entry.is_dir()]
        require_within_limits(len(entries), sum(entry.file_size for entry in entries))
        self.members: dict[PurePosixPath, zipfile.ZipInfo] = {}
        """All but hidden and system files, in the order in which a person would sort them."""
        for entry in sorted(entries, key=lambda entry: natural_order(entry.filename)):
            name = _plain_name(entry.filename)
            if name in self.members:  # a ZIP can hold two files of one name
                name = name.parent / f"again {len(self.members)}" / name.name
            if name.parts and not any(map(is_hidden_name, name.parts)):
                self.members[name] = entry

    def open(self, name: PurePosixPath) -> IO[bytes]:
        entry = self.members[name]
        if entry.flag_bits & _ENCRYPTED:
            raise UnreadableError("The ZIP file has a password. Unpack it first.")
        if entry.compress_type not in _METHODS:
            raise UnreadableError("The ZIP file is packed in an unusual way. Unpack it first.")
        return self._zip.open(entry)

    def modified(self, name: PurePosixPath) -> float | None:
        """None where the packer left it blank."""
        with suppress(ValueError, OverflowError, OSError):
            moment = datetime(*self.members[name].date_time)
            return moment.timestamp() if moment.year > 1980 else None
        return None


def require_within_limits(files: int, unpacked_bytes: int) -> None:
    if files > MAX_FILES:
        raise UnreadableError(f"The ZIP holds over {MAX_FILES:,} files. Unpack it first.")
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        gigabytes = MAX_UNPACKED_BYTES / 1e9
        raise UnreadableError(f"The ZIP holds over {gigabytes:g} GB. Unpack it first.")


def _plain_name(name: str) -> PurePosixPath:
    """It cannot lead out of the archive, nor an overlay out of its folder."""
    parts = name.replace("\\", "/").replace(":", "_").split("/")
    return PurePosixPath(*(part for part in parts if part.strip(". ")))


class _Reopening(io.RawIOBase):
    """A file that is open only while it is read, so that Windows lets the camera replace it."""

    def __init__(self, path: Path) -> None:
        self._path, self._place = path, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET:
            offset += self._place if whence == io.SEEK_CUR else self._path.stat().st_size
        if offset < 0:
            raise OSError("before the file's start")
        self._place = offset
        return offset

    def read(self, size: int = -1) -> bytes:
        with self._path.open("rb") as file:
            file.seek(self._place)
            content = file.read(size)
        self._place += len(content)
        return content

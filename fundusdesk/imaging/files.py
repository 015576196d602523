"""Find the image files under the paths that a user gives."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

# Formats that cannot be decoded are listed too, so that each gets an error row and is not missed.
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".ppm"}
    | {".jp2", ".j2k", ".dcm", ".dicom", ".heic", ".heif", ".avif", ".dng", ".cr2", ".nef"}
)
_SYSTEM_NAMES = frozenset(
    {"thumbs.db", "desktop.ini", "dicomdir", "__macosx", "$recycle.bin", "@eadir"}
    | {"system volume information"}
)
_HIDDEN_ON_WINDOWS = stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_SYSTEM
_DICOM_MAGIC = slice(128, 132)
_IMAGE_MAGIC = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*")


@dataclass(frozen=True, slots=True)
class ImageFile:
    path: Path
    """Absolute."""
    root: Path
    """The folder that the user gave, or the folder of a file given by itself."""


@dataclass
class Listing:
    images: list[ImageFile] = field(default_factory=list)
    other_files: int = 0
    unreadable_folders: list[Path] = field(default_factory=list)

    def remarks(self) -> list[str]:
        """What was not screened, for a summary."""
        others = f"Files passed over as not images: {self.other_files}."
        closed = (f"The folder {folder} cannot be read." for folder in self.unreadable_folders)
        return [*([others] if self.other_files else []), *closed]


def is_dicom(content: bytes) -> bool:
    return content[_DICOM_MAGIC] == b"DICM"


def is_image(path: Path) -> bool:
    """By its suffix or, since cameras save DICOM without one, by its first bytes."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return True
    if not path.is_file():  # opening a pipe would wait for ever
        return False
    try:
        with path.open("rb") as file:
            head = file.read(_DICOM_MAGIC.stop)
    except OSError:
        return False
    return is_dicom(head) or head.startswith(_IMAGE_MAGIC)


def stamp_of(path: Path) -> str:
    """Changes when the file does. Blank if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def list_images(paths: Iterable[Path]) -> Listing:
    """Every image once, in the order in which a person would sort the names."""
    listing = Listing()
    seen: set[str] = set()
    for given in paths:
        path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        is_folder = path.is_dir()
        root = path if is_folder else path.parent
        for file in walk_files(path, listing.unreadable_folders) if is_folder else [path]:
            if (key := os.path.normcase(file)) in seen:
                continue
            seen.add(key)
            if is_image(file):
                listing.images.append(ImageFile(file, root))
            else:
                listing.other_files += 1
    return listing


def natural_order(name: str) -> list[str]:
    """A sort key that puts `2` before `10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.lower())]


def walk_files(
    folder: Path, unreadable: list[Path], visited: set[Path] | None = None
) -> Iterator[Path]:
    """All but hidden and system files. Folders that cannot be listed go to `unreadable`."""
    visited = set() if visited is None else visited
    if (real := folder.resolve()) in visited:  # a link back up the tree
        return
    visited.add(real)
    try:
        with os.scandir(folder) as scan:
            entries = [entry for entry in scan if not _is_hidden(entry)]
    except OSError:
        unreadable.append(folder)
        return
    for entry in sorted(entries, key=lambda entry: natural_order(entry.name)):
        path = folder / entry.name
        if os.path.isdir(path) if entry.is_symlink() else entry.is_dir():
            yield from walk_files(path, unreadable, visited)
        elif entry.is_symlink() or entry.is_file():
            yield path


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith((".", "~$")) or entry.name.lower() in _SYSTEM_NAMES:
        return True
    if os.name != "nt":
        return False
    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0)
    return bool(attributes & _HIDDEN_ON_WINDOWS)

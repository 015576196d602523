"""Find the image files under the paths that a user gives."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath

# Formats that cannot be decoded are listed too, so that each gets an error row and is not missed.
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".ppm"}
    | {".jp2", ".j2k", ".dcm", ".dicom", ".heic", ".heif", ".hif", ".avif", ".dng", ".cr2", ".nef"}
)
HEAD_BYTES = 132
"""Enough to tell a file's format."""

_SYSTEM_NAMES = frozenset(
    {"thumbs.db", "desktop.ini", "dicomdir", "__macosx", "$recycle.bin", "@eadir"}
    | {"system volume information"}
)
_HIDDEN_ON_WINDOWS = stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_SYSTEM
_DICOM_MAGIC = slice(128, HEAD_BYTES)
# Without its preamble, a DICOM file starts with one of the first tags of group 2 or 8.
_BARE_DICOM = re.compile(rb"[\x02\x08]\0[\0-\x18]\0(?:[A-Z]{2}.\0|[^\0]\0\0\0)", re.DOTALL)
_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_IMAGE_MAGIC = (b"\xff\xd8\xff", b"\x89PNG", *_TIFF_MAGIC)
_PAGE = re.compile(r"(.+) \((?:page|frame) ([1-9]\d{0,3})\)")


@dataclass(frozen=True, slots=True)
class ImageFile:
    path: Path
    """Absolute. It may be that of a part of a file: see `imaging.parts`."""
    root: Path
    """The folder that the user gave, or the folder of a file given by itself. A ZIP is a folder."""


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
    return content[_DICOM_MAGIC] == b"DICM" or bool(_BARE_DICOM.match(content))


def is_tiff(content: bytes) -> bool:
    return content.startswith(_TIFF_MAGIC)


def is_archive(path: PurePath) -> bool:
    return path.suffix.lower() == ".zip"


def starts_like_image(head: bytes) -> bool:
    return is_dicom(head) or head.startswith(_IMAGE_MAGIC)


def is_image(path: Path) -> bool:
    """By its suffix or, since cameras save DICOM without one, by its first bytes."""
    return path.suffix.lower() in IMAGE_SUFFIXES or starts_like_image(_head_of(path))


def _head_of(path: Path) -> bytes:
    if not path.is_file():  # opening a pipe would wait for ever
        return b""
    try:
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError:
        return b""


def page_path(path: Path, word: str, index: int) -> Path:
    """`word` is `page` or `frame`."""
    return path.with_name(f"{path.name} ({word} {index + 1})")


def split_page(path: Path) -> tuple[Path, int | None]:
    """The file's own path and, for a page or a frame, its index."""
    page = _PAGE.fullmatch(path.name)
    return (path.with_name(page[1]), int(page[2]) - 1) if page else (path, None)


def file_holding(path: Path) -> Path:
    """The file on the disk that a part is in. Any other path is returned as it is."""
    if ".zip" in str(path).lower():
        for above in reversed(path.parents):
            if is_archive(above) and os.path.isfile(above):
                return above
    whole, index = split_page(path)
    return path if index is None or os.path.lexists(path) else whole


def as_unpacked(folder: Path) -> Path:
    """With each ZIP in it named as the folder that unpacking would make."""
    if ".zip" not in str(folder).lower():
        return folder
    return Path(*(part[:-4] if is_archive(Path(part)) else part for part in folder.parts))


def stamp_of(path: Path) -> str:
    """Changes when the file does. Blank if it is not there."""
    try:
        status = file_holding(path).stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def list_images(paths: Iterable[Path], wanted: Callable[[Path], bool] = is_image) -> Listing:
    """Every image once, in the order in which a person would sort the names."""
    listing = Listing()
    seen: set[str] = set()
    for given in paths:
        root, files = _files_at(given, listing.unreadable_folders)
        for file in files:
            if (key := os.path.normcase(file)) in seen:
                continue
            seen.add(key)
            if wanted(file):
                listing.images.append(ImageFile(file, root))
            else:
                listing.other_files += 1
    return listing


def _files_at(given: Path, unreadable: list[Path]) -> tuple[Path, Iterable[Path]]:
    """With their root. A disc's DICOMDIR stands for the DICOM files in its folder."""
    if given.is_dir():
        return given.resolve(), walk_files(given.resolve(), unreadable)
    path = file_holding(given.parent.resolve() / given.name)
    if path.name.lower() == "dicomdir":
        files = walk_files(path.parent, unreadable)
        return path.parent, (file for file in files if is_dicom(_head_of(file)))
    return path if is_archive(path) else path.parent, [path]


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


def is_hidden_name(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    if is_hidden_name(entry.name):
        return True
    if os.name != "nt":
        return False
    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0)
    return bool(attributes & _HIDDEN_ON_WINDOWS)

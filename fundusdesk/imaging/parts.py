"""Files that hold several photographs. Each part has a path and bytes of its own, so that all
else can treat it as a file: `a.zip/101/1.jpg`, `a.tif (page 2)`, `a.dcm (frame 2)`."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO

from fundusdesk.errors import explain
from fundusdesk.imaging.archives import Archive, require_within_limits
from fundusdesk.imaging.files import (
    HEAD_BYTES,
    IMAGE_SUFFIXES,
    ImageFile,
    Listing,
    file_holding,
    is_archive,
    is_dicom,
    is_image,
    is_tiff,
    list_images,
    page_path,
    split_page,
    stamp_of,
    starts_like_image,
)
from fundusdesk.imaging.picture import UnreadableError, as_unreadable

MAX_FILE_BYTES = 1_250_000_000  # 150 megapixels of 16-bit RGBA
MAX_INNER_ZIP_BYTES = 250_000_000  # it is held in memory

_OF_ONE_PICTURE = IMAGE_SUFFIXES - {".tif", ".tiff", ".dcm", ".dicom"}


def list_photographs(paths: Iterable[Path]) -> Listing:
    """As `list_images`, with each part in its file's place. A ZIP is opened like a folder."""
    listing = list_images(paths, lambda path: is_image(path) or is_archive(path))
    given, listing.images = listing.images, []
    for file in given:
        found, others = parts_of(file.path)
        listing.images += [ImageFile(p, p.parent if p == file.root else file.root) for p in found]
        listing.other_files += others
    return listing


def parts_of(path: Path) -> tuple[list[Path], int]:
    """The paths of its photographs, and how many other files it holds.

    A file that cannot be opened stands for itself, and `read_bytes` or decoding says why.
    """
    if not is_archive(path):
        return _pages_of(path), 0
    try:
        members = _members_of(path)
    except UnreadableError:
        return [path], 0
    images = [member for member in members if _is_image(member)]
    return [page for image in images for page in _pages_of(image)], len(members) - len(images)


def read_bytes(path: Path) -> bytes:
    """Of a file, or of a part."""
    whole, index = split_page(path)
    if index is not None and not os.path.lexists(path):
        with as_unreadable(), _opened(whole) as file:
            return _page(file, index)
    if is_archive(path):
        _members_of(path)  # says what is wrong with it
    return _whole(path)


def modified_at(path: Path) -> float | None:
    """A ZIP's member has its own time. None if the file is not there."""
    with suppress(UnreadableError, OSError, KeyError):
        if (inside := _inside(split_page(path)[0])) and (own := inside[0].modified(inside[1])):
            return own
        return file_holding(path).stat().st_mtime
    return None


def _whole(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    with as_unreadable(), _opened(path, limit) as file:
        # A member that unpacks to more than it says is stopped there.
        return file.read(
            inside[0].members[inside[1]].file_size if (inside := _inside(path)) else -1
        )


def _opened(path: Path, limit: int = MAX_FILE_BYTES) -> IO[bytes]:
    try:
        if inside := _inside(path):
            archive, name = inside
            if name not in archive.members:
                raise UnreadableError("The file is no longer in the ZIP.")
            _require_small(archive.members[name].file_size, limit)
            return archive.open(name)
        _require_small(_size_of(path), limit)
        return path.open("rb")
    except OSError as error:
        raise UnreadableError(f"The file cannot be read: {explain(error)}.") from error


def _size_of(path: Path) -> int:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):  # reading a pipe or a device may never end
        raise UnreadableError("It is not an ordinary file.")
    return status.st_size


def _require_small(size: int, limit: int) -> None:
    if size > limit:
        raise UnreadableError(f"The file is too large: the limit is {limit / 1e6:,.0f} MB.")


def _inside(path: Path) -> tuple[Archive, PurePosixPath] | None:
    """The innermost ZIP that holds it, and its name there."""
    if (outer := file_holding(path)) == path or outer not in path.parents:
        return None
    archive = _archive(outer, stamp_of(outer))
    name = PurePosixPath(*path.relative_to(outer).parts)
    for inner in name.parents:
        if inner in archive.members and is_archive(inner):
            return _archive(outer / inner, stamp_of(outer)), name.relative_to(inner)
    return archive, name


@lru_cache(4)
def _archive(path: Path, stamp: str) -> Archive:
    """Its list of members is read once, not once for each."""
    on_disk = file_holding(path)
    if path == on_disk:
        _size_of(path)
        return Archive(path)
    if PurePosixPath(*path.relative_to(on_disk).parts) not in _archive(on_disk, stamp).members:
        raise UnreadableError("ZIPs are opened only two deep. Unpack this one first.")
    return Archive(_whole(path, MAX_INNER_ZIP_BYTES))


def _members_of(path: Path) -> list[Path]:
    """With those of the ZIPs in it, which count towards its limits."""
    with as_unreadable():
        found, unpacked = [], 0
        for member, size in _walk(path):
            found.append(member)
            require_within_limits(len(found), unpacked := unpacked + size)
        return found


def _walk(path: Path) -> Iterator[tuple[Path, int]]:
    for name, entry in _archive(path, stamp_of(path)).members.items():
        try:
            inner = list(_walk(path / name)) if is_archive(name) else None
        except UnreadableError:
            inner = None
        yield from [(path / name, entry.file_size)] if inner is None else inner


def _is_image(member: Path) -> bool:
    """A ZIP that is still listed could not be opened, and is to get a row that says so."""
    if member.suffix.lower() in IMAGE_SUFFIXES or is_archive(member):
        return True
    with suppress(UnreadableError), as_unreadable(), _opened(member) as file:
        return starts_like_image(file.read(HEAD_BYTES))
    return not member.suffix  # it may be a camera's DICOM file, behind a password


def _pages_of(path: Path) -> list[Path]:
    count, word = 1, ""
    if path.suffix.lower() not in _OF_ONE_PICTURE and not is_archive(path):
        with suppress(UnreadableError), as_unreadable(), _opened(path) as file:
            count, word = _count(file)
    return [page_path(path, word, index) for index in range(count)] if count > 1 else [path]


def _count(file: IO[bytes]) -> tuple[int, str]:
    head = _head(file)
    if is_dicom(head):
        from fundusdesk.imaging.dicom import count_frames  # these libraries are slow to import

        return count_frames(file), "frame"
    if is_tiff(head):
        from fundusdesk.imaging.tiff import count_pages

        return count_pages(file), "page"
    return 1, ""


def _page(file: IO[bytes], index: int) -> bytes:
    if is_dicom(_head(file)):
        from fundusdesk.imaging.dicom import frame_as_file

        return frame_as_file(file, index)
    from fundusdesk.imaging.tiff import page_as_file

    return page_as_file(file, index)


def _head(file: IO[bytes]) -> bytes:
    head = file.read(HEAD_BYTES)
    file.seek(0)
    return head

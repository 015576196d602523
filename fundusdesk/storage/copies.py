"""Viewing copies, so that an exam can be graded after the camera's folder is emptied.

A copy starts as the file's own bytes, which costs screening nothing and loses nothing. `tidy`
later turns a bulky one into a JPEG.
"""

from contextlib import suppress
from pathlib import Path

from PIL import Image

from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging import jpeg
from fundusdesk.imaging.identity import bytes_if_still, content_id
from fundusdesk.imaging.picture import Picture, UnreadableError
from fundusdesk.imaging.reading import decode, encode_jpeg, read_bytes, shrink
from fundusdesk.saving import save_bytes
from fundusdesk.storage.permissions import file_mode, make_folder

_BULKY = 2_000_000  # bytes
_LONGEST_SIDE = 4096
_REDUCED_SIDE = 1600  # the most that a version 1 store kept of a bulky file
_QUALITY = 95


class ViewingCopies:
    def __init__(self, folder: Path | None) -> None:
        """Without a folder nothing is kept. Copies are all named .jpg, and read by content."""
        self._folder = folder

    def path(self, known_as: str) -> Path | None:
        return self._folder / known_as[:2] / f"{known_as}.jpg" if self._folder else None

    def keep(self, known_as: str, content: bytes, picture: Picture) -> None:
        path = self.path(known_as)
        if path and not picture.not_fundus and not path.exists():
            _save(path, content, durable=False)

    def needs_tidying(self, photograph: Photograph) -> bool:
        """Its copy is bulky, or may have been reduced from a larger file. Only a header is read."""
        path = self.path(photograph.content_id)
        with suppress(OSError):
            if path and path.stat().st_size > _BULKY:
                with path.open("rb") as file:
                    return file.read(len(jpeg.START)) != jpeg.START
            if path and photograph.path.stat().st_size > _BULKY:
                with Image.open(path, formats=["JPEG"]) as copy:
                    return max(copy.size) <= _REDUCED_SIDE
        return False

    def remove(self, known_as: str) -> None:
        if path := self.path(known_as):
            path.unlink(missing_ok=True)

    def read(self, photograph: Photograph, *, original_first: bool = True) -> bytes:
        sources = (original_of, self._copy)
        for source in sources if original_first else reversed(sources):
            if content := source(photograph):
                return content
        raise UnreadableError("The file has been moved or changed, and there is no viewing copy.")

    def tidy(self, photograph: Photograph) -> bytes:
        """Give the copy its lasting form, from the file's own bytes, and return those.

        Empty if they are not to be had: the copy is a reduced one, and the original is away.
        """
        path, copy = self.path(photograph.content_id), self._copy(photograph)
        if not (path and copy):
            return b""
        own = copy if content_id(copy) == photograph.content_id else original_of(photograph)
        lasting = own or copy
        if len(own) > _BULKY and not own.startswith(jpeg.START):
            with suppress(UnreadableError):
                lasting = min(own, _as_jpeg(own), key=len)
        if lasting != copy and path.exists():  # its patient may have been erased meanwhile
            _save(path, lasting, durable=True)
        return own

    def strip_tags(self, photograph: Photograph) -> None:
        """Leave only the picture in the copy of a DICOM file."""
        path, copy = self.path(photograph.content_id), self._copy(photograph)
        if path and copy and not copy.startswith(jpeg.START):
            try:
                _save(path, _as_jpeg(copy), durable=True)
            except UnreadableError:
                path.unlink()

    def _copy(self, photograph: Photograph) -> bytes:
        return _bytes_at(self.path(photograph.content_id))


def original_of(photograph: Photograph) -> bytes:
    """Empty if the file has been moved or changed."""
    return bytes_if_still(photograph.path, photograph.content_id)


def _bytes_at(path: Path | None) -> bytes:
    with suppress(UnreadableError):
        return read_bytes(path) if path else b""
    return b""


def _as_jpeg(content: bytes) -> bytes:
    return encode_jpeg(shrink(decode(content).pixels, _LONGEST_SIDE), _QUALITY)


def _save(path: Path, content: bytes, *, durable: bool) -> None:
    make_folder(path.parent)
    save_bytes(path, content, durable=durable, mode=file_mode(path.parent))

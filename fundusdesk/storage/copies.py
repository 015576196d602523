"""Viewing copies, so that an exam can be read after the camera's folder is emptied."""

from contextlib import suppress
from pathlib import Path

from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.identity import content_id
from fundusdesk.imaging.picture import Picture, UnreadableError
from fundusdesk.imaging.reading import encode_jpeg, read_bytes, shrink
from fundusdesk.saving import save_bytes
from fundusdesk.storage.privacy import file_mode, make_folder

_KEPT_WHOLE = 2_000_000  # bytes. Such a file is quicker to copy than to shrink, and loses nothing
_LONGEST_SIDE = 1600


class ViewingCopies:
    def __init__(self, folder: Path | None) -> None:
        """Without a folder nothing is kept. Copies are all named .jpg, and read by content."""
        self._folder = folder

    def path(self, known_as: str) -> Path | None:
        return self._folder / known_as[:2] / f"{known_as}.jpg" if self._folder else None

    def keep(self, known_as: str, content: bytes, picture: Picture) -> None:
        path = self.path(known_as)
        if path is None or picture.not_fundus or path.exists():
            return
        if len(content) > _KEPT_WHOLE:
            content = encode_jpeg(shrink(picture.pixels, _LONGEST_SIDE), quality=92)
        make_folder(path.parent)
        save_bytes(path, content, durable=False, mode=file_mode(path.parent))

    def remove(self, known_as: str) -> None:
        if path := self.path(known_as):
            path.unlink(missing_ok=True)

    def read(self, photograph: Photograph, *, original_first: bool = True) -> bytes:
        """Cameras reuse file names, so the file at its path is shown only if it is still it."""

        def original() -> bytes:
            content = read_bytes(photograph.path)
            return content if content_id(content) == photograph.content_id else b""

        def copy() -> bytes:
            path = self.path(photograph.content_id)
            return read_bytes(path) if path else b""

        for source in (original, copy) if original_first else (copy, original):
            with suppress(UnreadableError):
                if content := source():
                    return content
        raise UnreadableError("The file has been moved or changed, and there is no viewing copy.")

"""Save an overlay for each photograph, without ever writing over an input."""

import os
import threading
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from fundusdesk.analysis.batch import Screened
from fundusdesk.errors import UserError, explain
from fundusdesk.imaging.files import IMAGE_SUFFIXES, ImageFile
from fundusdesk.imaging.overlay import overlay_jpeg
from fundusdesk.imaging.picture import Picture
from fundusdesk.imaging.reading import is_overlay
from fundusdesk.models.card import title_of
from fundusdesk.reports.layers import layers_of
from fundusdesk.saving import save_bytes

_LONGEST_STEM = 200  # bytes; most file systems stop at 255


class OverlayFolder:
    """A sink for `screen_files`. `left/12.png` gives `left/12_overlay.jpg`."""

    def __init__(self, folder: Path, files: Sequence[ImageFile]) -> None:
        self._folder = folder.resolve()
        self._prefixes = _distinct_prefixes({file.root for file in files})
        self._inputs = {_key(file.path) for file in files}
        stems: set[str] = set()
        self._shared_stems: set[str] = set()
        for file in files:
            stem = _key(file.path.with_suffix(""))
            (self._shared_stems if stem in stems else stems).add(stem)
        self.failures: list[str] = []
        self._used: set[str] = set()
        self._lock = threading.Lock()

    def __call__(self, screened: Screened, picture: Picture) -> None:
        analysis = screened.analysis
        if analysis.heat:
            focus = analysis.verdict.focus
            overlay = overlay_jpeg(picture.pixels, layers_of(analysis), title_of(focus))
            try:
                save_bytes(self._free_path(screened.file), overlay, durable=False)
            except (UserError, OSError) as error:  # the photograph's result is still wanted
                self.failures.append(explain(error))

    def _free_path(self, file: ImageFile) -> Path:
        path = file.path
        shared = _key(path.with_suffix("")) in self._shared_stems
        stem = path.stem if path.suffix.lower() in IMAGE_SUFFIXES and not shared else path.name
        stem = os.fsencode(stem)[:_LONGEST_STEM].decode(errors="ignore")
        folder = self._folder / self._prefixes[file.root] / path.parent.relative_to(file.root)
        names = (f"{stem}_overlay{f'_{n}' if n > 1 else ''}.jpg" for n in count(1))
        with self._lock:
            target = next(folder / name for name in names if self._is_free(folder / name))
            self._used.add(_key(target))
        return target

    def _is_free(self, path: Path) -> bool:
        if _key(path) in self._inputs or _key(path) in self._used:
            return False
        return not os.path.lexists(path) or (path.is_file() and is_overlay(path.read_bytes()))


def _key(path: Path) -> str:
    return str(path).casefold()  # as Windows and macOS compare names


def _distinct_prefixes(roots: set[Path]) -> dict[Path, Path]:
    """With several input folders, as much of each one's path as tells it from the others."""
    shared = len(os.path.commonprefix([root.parts for root in roots]))
    return {
        root: Path(*(part.strip("\\/").replace(":", "") for part in root.parts[shared:]))
        for root in roots
    }

"""Save an overlay or a mask for each photograph, without ever writing over an input."""

import io
import os
import threading
import zlib
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from fundusdesk.analysis.batch import Screened
from fundusdesk.analysis.masks import mask_of
from fundusdesk.analysis.outlines import UNCORRECTED, Corrections, Outlines
from fundusdesk.analysis.results import Analysis
from fundusdesk.errors import UserError, explain
from fundusdesk.imaging.files import IMAGE_SUFFIXES, ImageFile, as_unpacked
from fundusdesk.imaging.overlay import overlay_jpeg
from fundusdesk.imaging.picture import Picture, Pixels
from fundusdesk.imaging.reading import OVERLAY_MARK, is_overlay
from fundusdesk.models.card import title_of
from fundusdesk.reports.layers import layers_of
from fundusdesk.saving import save_bytes

_LONGEST_STEM = 200  # bytes; most file systems stop at 255
_MASK_WIDTH = 2048  # a microaneurysm is a few pixels even at this size

type Drawing = Callable[[Analysis, Outlines, Pixels], bytes]


def overlay_of(
    analysis: Analysis, outlines: Outlines, frame: Pixels, anatomy: bool = False
) -> bytes:
    """Without `anatomy`, the disc is drawn only for glaucoma, so a healthy eye stays clear."""
    focus = analysis.verdict.focus
    layers = layers_of(outlines, analysis.heat.get(focus), anatomy=anatomy or focus == "glaucoma")
    return overlay_jpeg(frame, layers, title_of(focus))


def mask_png(analysis: Analysis, outlines: Outlines, frame: Pixels) -> bytes:
    """Marked like an overlay, so that it is never screened as a photograph."""
    height = max(1, round(_MASK_WIDTH * frame.shape[0] / frame.shape[1]))
    mask, mark = Image.fromarray(mask_of(outlines, _MASK_WIDTH, height)), PngInfo()
    mark.add_text("Comment", f"{OVERLAY_MARK.decode()}: outlines")
    mask.save(file := io.BytesIO(), "PNG", pnginfo=mark, compress_type=zlib.Z_RLE)
    return file.getvalue()


class OverlayFolder:
    """A sink for `screen_files`. `left/12.png` gives `left/12_overlay` with the suffix."""

    def __init__(
        self,
        folder: Path,
        files: Sequence[ImageFile],
        draw: Drawing = overlay_of,
        suffix: str = ".jpg",
        corrections_of: Callable[[str], Corrections] = lambda content_id: UNCORRECTED,
    ) -> None:
        self._draw, self._suffix, self._corrections_of = draw, suffix, corrections_of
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
        if analysis.probabilities:
            outlines = Outlines.of(analysis, self._corrections_of(screened.content_id))
            overlay = self._draw(analysis, outlines, picture.pixels)
            try:
                save_bytes(self._free_path(screened.file), overlay, durable=False)
            except (UserError, OSError) as error:  # the photograph's result is still wanted
                self.failures.append(explain(error))

    def _free_path(self, file: ImageFile) -> Path:
        path = file.path
        shared = _key(path.with_suffix("")) in self._shared_stems
        stem = path.stem if path.suffix.lower() in IMAGE_SUFFIXES and not shared else path.name
        stem = os.fsencode(stem)[:_LONGEST_STEM].decode(errors="ignore")
        below = self._prefixes[file.root] / path.parent.relative_to(file.root)
        folder = self._folder / as_unpacked(below)
        names = (f"{stem}_overlay{f'_{n}' if n > 1 else ''}{self._suffix}" for n in count(1))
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

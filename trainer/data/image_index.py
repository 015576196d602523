"""Find the file that a table's cell names."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from fundusdesk.imaging.files import IMAGE_SUFFIXES, list_images

_IMAGE_FOLDER = re.compile("images|400$", re.IGNORECASE)


class ImageIndex:
    """Cells may lack the suffix, the folder or leading zeros, or use another letter case."""

    def __init__(self, folder: Path, hint: str = "") -> None:
        """`hint` is the table's name: some sets reuse file names across train and test."""
        self._folder = folder
        self._hint = next((word for word in ("train", "test", "val") if word in hint.lower()), "")
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for file in list_images([folder]).images:
            self._by_stem[_stem(file.path.name)].append(file.path)

    def __len__(self) -> int:
        return sum(map(len, self._by_stem.values()))

    def candidates(self, cell: str) -> list[Path]:
        """The files that fit best. More than one means that the cell is ambiguous."""
        named = PurePosixPath(cell.replace("\\", "/"))
        exact = self._folder / named
        if named.suffix and os.path.isfile(exact):
            return [exact.parent.resolve() / exact.name]
        folders = [_folded(part) for part in reversed(named.parent.parts)]

        def fit(path: Path) -> tuple[int, bool, bool, bool]:
            theirs = [_folded(part) for part in reversed(path.parent.parts)]
            return (
                len(os.path.commonprefix([folders, theirs])),
                _folded(path.name) == _folded(named.name),
                _folded(path.stem) == _folded(named.name),
                bool(self._hint) and self._hint in theirs[0],
            )

        fits = {path: fit(path) for path in self._by_stem.get(_stem(named.name), [])}
        best = max(fits.values(), default=None)
        return [path for path, score in fits.items() if score == best]


def index_for(table: Path, cells: Sequence[str], folder: Path | None) -> ImageIndex:
    """Of `folder`; else of the table's own, or of one beside it that has the files `cells` name.

    IDRiD keeps labels and images in a folder each. REFUGE's labels lie with masks, whose names
    differ from the photographs' only in their suffix.
    """

    def fit(index: ImageIndex) -> tuple[bool, bool]:
        found = [(cell, path) for cell in cells for path in index.candidates(cell)]
        return any(_folded(cell).endswith(_folded(path.name)) for cell, path in found), bool(found)

    own = ImageIndex(folder or table.parent, table.name)
    named_whole, named = fit(own)
    if folder or named_whole or (named and not any(map(has_image_suffix, cells))):
        return own
    beside = [f for f in table.parent.parent.glob("*") if _IMAGE_FOLDER.search(f.name)]
    others = [ImageIndex(other, table.name) for other in beside if other.is_dir()]
    better = [index for index in others if fit(index) > (named_whole, named)]
    return better[0] if len(better) == 1 else own


def has_image_suffix(cell: str) -> bool:
    return os.path.splitext(_folded(cell))[1] in IMAGE_SUFFIXES


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _stem(name: str) -> str:
    stem, suffix = os.path.splitext(_folded(name))
    stem = stem if suffix in IMAGE_SUFFIXES else stem + suffix
    return stem.lstrip("0") if stem.isdigit() else stem

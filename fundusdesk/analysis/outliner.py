"""The stages that outline the disc and the lesions. Any number of threads may use them at once."""

import threading
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from fundusdesk.analysis.disc import is_sure, view_twice
from fundusdesk.analysis.lesions import (
    SIZE,
    Candidate,
    apart_from,
    candidates_in,
    worth_showing,
)
from fundusdesk.analysis.results import Disc, Dust, Landmarks, Lesions, in_frame
from fundusdesk.imaging.field import Field
from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.catalogue import BUNDLED_FOLDER, bundled_path
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.runners.devices import open_runner
from fundusdesk.models.runners.encoders import FeatureMap, Runner, encoders_of

LESION_MODEL, DISC_MODEL = "lesions", "disc"

_WIDE_VIEW = 0.44  # of the field: three discs at 45 degrees, and two at 30
_FROM_THE_RIM = 0.002  # of the field; a disc that comes nearer is cut off


class OutlineNetwork:
    """Started when first needed, which for lesions may be never."""

    def __init__(self, file: Path, device: str, notify: Callable[[str], None]) -> None:
        self.model, self._device, self._notify = ModelFile.open(file), device, notify
        self._runner: Runner | None = None
        self._starting = threading.Lock()

    def __call__(self, pixels: Pixels) -> FeatureMap:
        with self._starting:
            if self._runner is None:
                self._runner = open_runner(encoders_of(self.model)[0], self._device, self._notify)
        maps = self._runner(pixels)
        if not np.isfinite(maps).all():
            raise ArithmeticError(f"the {self.model.card.name} network's output is not a number")
        return maps

    def close(self) -> None:
        if self._runner:
            self._runner.close()


class Outliner:
    def __init__(
        self, device: str, notify: Callable[[str], None], bundled: Path = BUNDLED_FOLDER
    ) -> None:
        self._disc = OutlineNetwork(bundled_path(DISC_MODEL, bundled), device, notify)
        self._lesions = OutlineNetwork(bundled_path(LESION_MODEL, bundled), device, notify)

    def close(self) -> None:
        self._disc.close()
        self._lesions.close()

    def disc(self, field: Field, landmarks: Landmarks | None, *, measurable: bool) -> Disc:
        """No ratio is given unless the disc is `measurable`, and its outlines are sure."""
        digest, square, side = self._disc.model.digest, field.square, len(field.pixels)
        if not (landmarks and landmarks.disc):
            return Disc(digest=digest)
        x, y = (np.subtract(landmarks.disc, (square.left, square.top)) / square.width) * side
        views = view_twice(self._disc, field.pixels, (x, y), _WIDE_VIEW * side)
        if views is None:
            return Disc(digest=digest)
        wide, close = views
        corners = (close.disc / side).tolist()
        whole = all(cv2.pointPolygonTest(field.outline, c, True) > _FROM_THE_RIM for c in corners)
        sure = measurable and whole and is_sure(wide, close)
        return Disc(
            digest=digest,
            disc=in_frame(close.disc / side, square),
            cup=in_frame(close.cup / side, square),
            cup_to_disc=round(close.cup_to_disc, 3) if sure else None,
            glaucoma=round((wide.glaucoma + close.glaucoma) / 2, 3),
        )

    def lesions(
        self, field: Field, disc: Disc | None, landmarks: Landmarks | None, dust: Dust | None
    ) -> Lesions:
        model = self._lesions.model
        found = worth_showing(self.candidates(field, disc, landmarks, dust), model.card.outputs)
        return Lesions(digest=model.digest, found=found)

    def candidates(
        self, field: Field, disc: Disc | None, landmarks: Landmarks | None, dust: Dust | None
    ) -> list[Candidate]:
        maps = self._lesions(field.sharper(SIZE).pixels)
        seen = candidates_in(maps, self._lesions.model.card.outputs, field.square)
        fovea = landmarks.fovea if landmarks else None
        return apart_from(seen, disc.disc if disc else (), fovea, dust.spots if dust else ())

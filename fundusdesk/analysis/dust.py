"""Learn each camera's dust from many patients' frames, and divide it out of a photograph.

A speck on the sensor looks like a microaneurysm, but it lies at the same place in every eye.
"""

import io
import math
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.analysis.results import Dust, Spot
from fundusdesk.imaging.field import Field
from fundusdesk.imaging.shading import EVEN, STEPS, Shading, give_light_back

Means = NDArray[np.float32]

FEWEST_FRAMES = 12
"""Of different eyes, before anything is taken for dust."""

_DIGEST = "dust 1"
_HORIZON = 24  # frames; older ones fade, so that new dust is learned and old dust forgotten
_FRAMES_A_PATIENT = 2
_SAME_EYE = 0.5  # correlation of two frames' coarse shading
_REDRAW_EVERY = 4
_MOST_CAMERAS = 8

_DARK = EVEN + 0.034 * STEPS
_USUALLY_DARK, _MORE_OFTEN = 0.04, 0.2  # of recent frames: for a clean pixel, and added by dust
_NEIGHBOURHOOD = (21, 21)
_SURE = 14  # a grid has some e^11 places at which frames could agree by chance
_FAINTEST = 0.012 * STEPS
_FAINTEST_IF_WIDE = 0.03 * STEPS  # the fovea is a wide, faint spot at one place in most eyes
_WIDE, _WIDEST = 40, 30  # pixels of the grid: an area, and a side
_MOST_DUST = 0.015  # of the frame; more than that is one eye's vessels, shot again and again
_RIM = 2
_SHOWN = 0.3  # a photograph shows a speck if it has this much of the speck's mean depth
_MOST_REMOVED = 2.5  # times that depth: cores are darker than the mean, and a lesion must stay


@dataclass(frozen=True)
class _Speck:
    rows: slice
    columns: slice
    shape: Means
    spot: Spot

    def shows_in(self, shading: Shading) -> bool:
        """It does not once the camera has been cleaned, so nothing is then removed."""
        pattern = self.shape - self.shape.mean()
        seen = np.vdot(shading[self.rows, self.columns], pattern)
        return bool(seen >= _SHOWN * np.vdot(pattern, pattern))


@dataclass(frozen=True)
class DustMap:
    """A camera's specks at one moment."""

    camera: str
    specks: tuple[_Speck, ...]

    def find_in(self, shading: Shading) -> Dust | None:
        """Those that one photograph shows."""
        shown = [speck for speck in self.specks if speck.shows_in(shading)]
        if not shown:
            return None
        steps = np.zeros(shading.shape, np.uint8)
        for speck in shown:
            patch = steps[speck.rows, speck.columns]
            patch[:] = np.maximum(patch, np.minimum(speck.shape * _MOST_REMOVED, STEPS / 2))
        spots = tuple(speck.spot for speck in shown)
        packed, width = zlib.compress(steps.data, 1), len(steps[0])
        return Dust(digest=_DIGEST, camera=self.camera, spots=spots, map=packed, map_width=width)


def remove_dust(field: Field, dust: Dust) -> Field:
    steps = np.frombuffer(zlib.decompress(dust.map), np.uint8)
    return give_light_back(field, steps.reshape(-1, dust.map_width))


class CameraDust:
    """Running means over one kind of camera's frames."""

    def __init__(self, camera: str, frames: int, dark: Means, mean: Means) -> None:
        self._camera, self._frames, self._dark, self._mean = camera, frames, dark, mean
        self._patients: deque[str] = deque(maxlen=2 * _HORIZON)
        self._eyes: deque[Means] = deque(maxlen=2 * _HORIZON)
        self.map = self._draw()

    def learn(self, shading: Shading, patient: str) -> None:
        """`patient` is blank where it is not known. Repeated shots are then told by their look."""
        if patient and self._patients.count(patient) >= _FRAMES_A_PATIENT:
            return
        eye = np.asarray(cv2.blur(shading, (7, 7))[::6, ::6], np.float32).ravel() - EVEN
        eye /= np.sqrt(eye @ eye) + 1e-6
        if any(eye @ earlier > _SAME_EYE for earlier in self._eyes):
            return
        self._patients.append(patient)
        self._eyes.append(eye)
        self._frames += 1
        weight = 1 / min(self._frames, _HORIZON)
        cv2.accumulateWeighted((shading > int(_DARK)).view(np.uint8), self._dark, weight)
        cv2.accumulateWeighted(shading, self._mean, weight)
        if self._frames % _REDRAW_EVERY == 0:
            self.map = self._draw()

    def fits(self, shading: Shading) -> bool:
        return bool(shading.shape == self._mean.shape)

    def to_bytes(self) -> bytes:
        """Means only: no patient's id or frame."""
        dark, mean = (plane.astype(np.float16) for plane in (self._dark, self._mean))
        np.savez(stored := io.BytesIO(), frames=self._frames, dark=dark, mean=mean)
        return stored.getvalue()

    @classmethod
    def from_bytes(cls, camera: str, stored: bytes) -> Self:
        with np.load(io.BytesIO(stored)) as parts:
            dark, mean = (parts[name].astype(np.float32) for name in ("dark", "mean"))
            return cls(camera, int(parts["frames"]), dark, mean)

    def _draw(self) -> DustMap:
        specks = self._specks() if self._frames >= FEWEST_FRAMES else ()
        return DustMap(self._camera, tuple(specks))

    def _specks(self) -> Iterator[_Speck]:
        if np.count_nonzero(self._dark > 0.5) > _MOST_DUST * self._dark.size:
            return
        # Vessels crowd round the disc, so a place must be dark more often than its neighbours.
        usual = cv2.blur(self._dark, _NEIGHBOURHOOD)
        often = (self._dark >= usual + _MORE_OFTEN).view(np.uint8)
        for patch in cv2.findContours(often, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, width, height = cv2.boundingRect(patch)
            share = float(self._dark[top : top + height, left : left + width].max())
            surprise = _surprise(share, float(usual[top + height // 2, left + width // 2]))
            sure = surprise * min(self._frames, 2 * _HORIZON) >= _SURE
            if sure and max(width, height) <= _WIDEST and (speck := self._speck(patch, share)):
                yield speck

    def _speck(self, patch: cv2.typing.MatLike, share: float) -> _Speck | None:
        """As it is in the `share` of frames that show it. None where it is too faint."""
        left, top, width, height = cv2.boundingRect(patch)
        rows = slice(max(0, top - _RIM - 1), top + height + _RIM + 1)
        columns = slice(max(0, left - _RIM - 1), left + width + _RIM + 1)
        mean = self._mean[rows, columns]
        within = np.zeros(mean.shape, np.uint8)
        cv2.fillPoly(within, [patch], 1, offset=(-columns.start, -rows.start))
        within[:] = cv2.dilate(within, np.ones((3, 3), np.uint8), iterations=_RIM)
        shape = (mean - np.float32(cv2.mean(mean, 1 - within)[0])).clip(min=0) * within / share
        # Above all that is around it, which a piece of the field's dark rim is not.
        depth = (mean.max() - cv2.minMaxLoc(mean, 1 - within)[1]) / share
        if depth < (_FAINTEST_IF_WIDE if width * height > _WIDE else _FAINTEST):
            return None
        place = (left + width / 2, top + height / 2, max(width, height) / 2 + _RIM)
        return _Speck(rows, columns, shape, Spot(*(v / self._mean.shape[1] for v in place)))


def _surprise(share: float, usual: float) -> float:
    """Minus the logarithm of the chance of such a share of dark frames, for each frame."""
    share, usual = min(share, 0.999), min(max(usual, _USUALLY_DARK), share - 1e-3)
    return share * math.log(share / usual) + (1 - share) * math.log((1 - share) / (1 - usual))


class DustMemory:
    """For one thread at a time. Cameras are told apart by the size of their frames; two of one
    size do no harm, since a speck is removed only from a photograph that shows it."""

    def __init__(self, stored: dict[str, bytes] | None = None) -> None:
        self.cameras = {name: CameraDust.from_bytes(name, s) for name, s in (stored or {}).items()}

    def to_bytes(self) -> dict[str, bytes]:
        return {name: camera.to_bytes() for name, camera in self.cameras.items()}

    def learn(self, camera: str, shading: Shading, patient: str) -> None:
        known = self.cameras.pop(camera, None)
        if known is None or not known.fits(shading):
            known = CameraDust(camera, 0, *np.zeros((2, *shading.shape), np.float32))
        self.cameras[camera] = known  # the latest last, so that the longest unused is dropped
        if len(self.cameras) > _MOST_CAMERAS:
            del self.cameras[next(iter(self.cameras))]
        known.learn(shading, patient)

    def map_of(self, camera: str) -> DustMap:
        return self.cameras[camera].map if camera in self.cameras else DustMap(camera, ())


def camera_of(field: Field) -> str:
    """The width and height of its frames."""
    height, width = (side * field.picture.reduction for side in field.picture.pixels.shape[:2])
    return f"{round(width)}×{round(height)}"

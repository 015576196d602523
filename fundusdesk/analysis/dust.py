"""Learn each camera's dust from many patients' frames, and divide it out of a photograph.

A speck on the sensor looks like a microaneurysm, but it lies at the same place in every eye.
"""

import io
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from fundusdesk.analysis.results import Dust, Spot
from fundusdesk.imaging.field import Field
from fundusdesk.imaging.shading import Shading, divide_out

FEWEST_FRAMES = 12
"""Of different eyes, before anything is taken for dust."""

_DIGEST = "dust 1"
_HORIZON = 24  # frames; older ones fade, so that new dust is learned and old dust forgotten
_FRAMES_A_PATIENT = 2
_SAME_EYE = 0.5  # correlation of two frames' coarse shading
_REDRAW_EVERY = 4
_MOST_CAMERAS = 8

_DARK = 0.015
_DARK_SHARE = 0.5  # of recent frames; a pixel of a clean camera is dark in about one in eight
_CHANCE_MARGIN = 1.1  # over the root of the frames, since few frames agree by chance
_FAINTEST = 0.02
_FAINTEST_IF_WIDE = 0.04  # the fovea is a wide, faint spot at much the same place in every eye
_WIDE, _WIDEST = 30, 30  # pixels of the grid: an area, and a side
_MOST_DUST = 0.004  # of the frame; more than that is one eye's vessels, shot again and again
_RIM = 2
_STRENGTHS = (0.5, 2.0)  # in one photograph, as a multiple of a speck's recent mean
_STEPS = 500  # of a stored map, for the whole of the light


@dataclass(frozen=True)
class _Speck:
    rows: slice
    columns: slice
    shape: Shading
    spot: Spot

    def strength_in(self, shading: Shading) -> float:
        """Zero where the photograph does not show it, as when the camera has been cleaned. It is
        capped, so that a lesion under a speck stays."""
        pattern = self.shape - self.shape.mean()
        strength = float((shading[self.rows, self.columns] * pattern).sum() / (pattern**2).sum())
        return min(strength, _STRENGTHS[1]) if strength >= _STRENGTHS[0] else 0


@dataclass(frozen=True)
class DustMap:
    """A camera's specks at one moment."""

    camera: str
    specks: tuple[_Speck, ...]

    def find_in(self, shading: Shading) -> Dust | None:
        """Those that one photograph shows, as dark as they are there."""
        shown = [(speck, s) for speck in self.specks if (s := speck.strength_in(shading))]
        if not shown:
            return None
        steps = np.zeros(shading.shape, np.uint8)
        for speck, strength in shown:
            patch = steps[speck.rows, speck.columns]
            patch[:] = np.maximum(patch, (speck.shape * strength * _STEPS).round().clip(max=255))
        spots = tuple(speck.spot for speck, _ in shown)
        png = cv2.imencode(".png", steps)[1].tobytes()
        return Dust(digest=_DIGEST, camera=self.camera, spots=spots, map=png)


def remove_dust(field: Field, dust: Dust) -> Field:
    steps = np.asarray(cv2.imdecode(np.frombuffer(dust.map, np.uint8), cv2.IMREAD_GRAYSCALE))
    return divide_out(field, steps * np.float32(1 / _STEPS))


class CameraDust:
    """Running means over one kind of camera's frames."""

    def __init__(self, camera: str, frames: int, dark: Shading, mean: Shading) -> None:
        self._camera, self._frames, self._dark, self._mean = camera, frames, dark, mean
        self._patients: deque[str] = deque(maxlen=2 * _HORIZON)
        self._eyes: deque[Shading] = deque(maxlen=2 * _HORIZON)
        self.map = self._draw()

    def learn(self, shading: Shading, patient: str) -> None:
        """`patient` is blank where it is not known. Repeated shots are then told by their look."""
        if patient and self._patients.count(patient) >= _FRAMES_A_PATIENT:
            return
        coarse = cv2.resize(shading, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA).ravel()
        eye = (coarse / (np.sqrt(coarse @ coarse) + 1e-6)).astype(np.float32)
        if any(eye @ earlier > _SAME_EYE for earlier in self._eyes):
            return
        self._patients.append(patient)
        self._eyes.append(eye)
        self._frames += 1
        weight = 1 / min(self._frames, _HORIZON)
        cv2.accumulateWeighted((shading > _DARK).view(np.uint8), self._dark, weight)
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
        margin = _CHANCE_MARGIN * (min(self._frames, 2 * _HORIZON) ** -0.5 - (2 * _HORIZON) ** -0.5)
        often = (self._dark >= _DARK_SHARE + margin).view(np.uint8)
        if cv2.countNonZero(often) > _MOST_DUST * often.size:
            return
        count, labels, boxes, centres = cv2.connectedComponentsWithStats(often)
        for label in range(1, count):
            left, top, width, height, area = boxes[label].tolist()
            rows = slice(max(0, top - _RIM - 1), top + height + _RIM + 1)
            columns = slice(max(0, left - _RIM - 1), left + width + _RIM + 1)
            core = (labels[rows, columns] == label).view(np.uint8)
            within = cv2.dilate(core, np.ones((3, 3), np.uint8), iterations=_RIM) > 0
            mean = self._mean[rows, columns]
            shape = (mean - mean[~within].mean()).clip(min=0) * within
            faintest = _FAINTEST_IF_WIDE if area > _WIDE else _FAINTEST
            if max(width, height) <= _WIDEST and shape.max() >= faintest:
                x, y = (centres[label] + 0.5).tolist()
                place = (x, y, max(width, height) / 2 + _RIM)
                yield _Speck(rows, columns, shape, Spot(*(v / often.shape[1] for v in place)))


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
            known = CameraDust(camera, 0, np.zeros_like(shading), np.zeros_like(shading))
        self.cameras[camera] = known  # the latest last, so that the longest unused is dropped
        if len(self.cameras) > _MOST_CAMERAS:
            del self.cameras[next(iter(self.cameras))]
        known.learn(shading, patient)

    def map_of(self, camera: str) -> DustMap:
        return self.cameras[camera].map if camera in self.cameras else DustMap(camera, ())


def camera_of(field: Field) -> str:
    """Such as `4288×2848`."""
    height, width = (side * field.picture.reduction for side in field.picture.pixels.shape[:2])
    return f"{round(width)}×{round(height)}"

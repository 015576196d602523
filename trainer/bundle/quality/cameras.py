"""A retina as another camera might have shown it: elsewhere, nearer, and in other colours."""

from dataclasses import dataclass

import cv2
import numpy as np

from fundusdesk.analysis.gate_network import SIZE
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import resize
from fundusdesk_trainer.bundle.quality.drawing import (
    ACROSS,
    DOWN,
    MIDDLE,
    Canvas,
    Plane,
    Random,
    blend,
    blurred,
    clouds,
    distance_from,
    field_stop,
    frame,
    shaded,
    slope,
    spread,
)
from fundusdesk_trainer.bundle.quality.photographs import SIDE, Photograph, Places

_USUAL_SPAN = 0.35


@dataclass(slots=True)
class View:
    canvas: Canvas
    lit: Plane
    places: Places

    @property
    def span(self) -> float:
        return span_of(self.places)

    def mean(self) -> Plane:
        return np.array(cv2.mean(self.canvas, self.lit.astype(np.uint8))[:3]) + 1


def span_of(places: Places) -> float:
    """From the disc to the fovea: 15 degrees of the retina, and so the picture's scale."""
    return float(np.nan_to_num(np.linalg.norm(places[0] - places[1]), nan=_USUAL_SPAN))


def usual_view(photograph: Photograph, random: Random) -> View:
    """Of 25 to 60 degrees, aimed as it was or towards the disc."""
    span, located, chance = span_of(photograph.places), photograph.located, random.random()
    if located and chance < 0.12:
        return _widened(
            photograph, random, min(1, random.uniform(0.23, 0.3) / span), field_stop(random)
        )
    if chance < 0.5:
        return _cut(photograph, random, 1, MIDDLE, None)
    zoom = random.uniform(1, max(1.05, 0.62 / span) if located else 1.25)
    aim = photograph.places[0] if located and chance > 0.8 else random.normal(0.5, 0.06, 2)
    return _cut(photograph, random, zoom, aim + random.normal(0, 0.03, 2), field_stop(random))


def stray_view(photograph: Photograph, random: Random) -> View:
    """A narrow part of the field, or a part without the disc mirrored to fill a whole one."""
    unknown = np.full((2, 2), np.nan, np.float32)
    if random.random() < 0.6:
        zoom = random.uniform(0.78, 1.3) / span_of(photograph.places)
        view = _cut(photograph, random, max(zoom, 1.5), random.random(2), field_stop(random))
        return View(view.canvas, view.lit, unknown)
    return View(_periphery(photograph, random, random.uniform(1, 1.6)), field_stop(random), unknown)


def widefield_view(photograph: Photograph, random: Random) -> View:
    """Of 100 degrees or more, mostly in the red and green of two lasers."""
    stop = frame(random, 2.2)
    if random.random() < 0.35:
        stop = np.hypot(ACROSS - 0.5, (DOWN - 0.5) * random.uniform(1, 1.5)) < 0.5
    scale = random.uniform(0.07, 0.185) / span_of(photograph.places)
    view = _widened(photograph, random, scale, stop)
    view.canvas = shaded(
        view.canvas,
        np.exp(clouds(random, 5) * 0.08 - distance_from(MIDDLE) ** 2 * random.uniform(0, 3)),
    )
    if random.random() < 0.75:
        red = random.uniform(80, 170)
        view.canvas *= [red, red * random.uniform(0.35, 1), 0] / view.mean()
        for channel in range(2):
            view.canvas[..., channel] *= np.exp(clouds(random, 4) * random.uniform(0.05, 0.25))
    return view


def recolour(view: View, random: Random) -> None:
    """Any tint from deep red through yellow to grey, any exposure, contrast and grain."""
    if random.random() < 0.6:
        own = view.mean()
        green = random.uniform(0.28, 1.05)
        blue = green * random.choice(
            [random.uniform(0.01, 0.2), random.uniform(0.2, 1.05)], p=[0.3, 0.7]
        )
        wanted = own * (np.array([1, green, blue]) * own[0] / own) ** random.uniform(0.5, 1)
        gains = np.minimum(wanted / own, 1.8)  # a channel that is nearly black holds only noise
        view.canvas = cv2.transform(
            view.canvas, np.column_stack([np.diag(gains), wanted - gains * own])
        )
    own = view.mean()
    contrast, exposure = spread(random, 0.7, 1.6), random.uniform(38, 225) / own.max()
    tone = np.column_stack([np.eye(3) * contrast, own * (1 - contrast)]) * exposure
    light = 1 + slope(random.uniform(0, 7)) * random.uniform(0, 0.6)
    light -= distance_from(MIDDLE) ** 2 * random.uniform(-0.4, 2)
    view.canvas = shaded(cv2.transform(view.canvas, tone), light).clip(0, 255)
    if random.random() < 0.4:
        view.canvas = cv2.addWeighted(
            view.canvas, 1 - (soft := random.uniform(-0.6, 1)), blurred(view.canvas, 0.75), soft, 0
        )


def _turn(random: Random) -> Plane:
    angle = random.normal(0, 0.15) if random.random() < 0.7 else random.uniform(0, 2 * np.pi)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin], [sin, cos]]) * random.choice([-1, 1], 2)


def _cut(
    photograph: Photograph, random: Random, zoom: float, aim: Plane, stop: Plane | None
) -> View:
    reach = 0.5 - 0.5 / zoom + 0.03 * (zoom > 1)
    centre = MIDDLE + (aim - MIDDLE) * min(1, reach / (float(np.linalg.norm(aim - MIDDLE)) + 1e-6))
    turn = _turn(random) * zoom
    warp = np.column_stack([turn, (MIDDLE - turn @ centre) * SIDE])
    pixels = np.asarray(cv2.warpAffine(photograph.pixels, warp, (SIDE, SIDE)), np.uint8)
    return _view(pixels, stop, (photograph.places - centre) @ turn.T + MIDDLE)


def _periphery(photograph: Photograph, random: Random, scale: float) -> Canvas:
    """A patch that is far from the disc and the fovea, mirrored until it fills the square."""
    side = 0.3
    corners = random.uniform(0.17, 0.83 - side, (12, 1, 2))
    clearance = np.abs(corners + side / 2 - photograph.places).max(axis=2) * [1, 1.4]
    left, top = (corners[clearance.min(axis=1).argmax(), 0] * SIDE).astype(int)
    patch = photograph.pixels[top : top + int(side * SIDE), left : left + int(side * SIDE)]
    patch = resize(patch, *[round(side * SIZE * scale)] * 2)
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), 1)
    tiled = cv2.warpAffine(patch, turn, (SIZE, SIZE), borderMode=cv2.BORDER_REFLECT)
    return tiled.astype(np.float32)


def _widened(photograph: Photograph, random: Random, scale: float, stop: Plane) -> View:
    """Shrunk, and set seamlessly in a periphery that is made up."""
    side, turn = round(SIZE * scale), _turn(random)
    centre = MIDDLE + random.normal(0, 0.04, 2)
    warp = np.column_stack([turn, centre * SIZE - turn @ MIDDLE * side])
    shrunk = cv2.warpAffine(resize(photograph.pixels, side, side), warp, (SIZE, SIZE))
    places = (photograph.places - MIDDLE) @ turn.T * scale + centre
    view = _view(np.asarray(shrunk, np.uint8), None, places)
    depth = cv2.distanceTransform(view.lit.astype(np.uint8), cv2.DIST_L2, 3) / side
    share = ((depth - 0.025) * spread(random, 7, 30)).clip(0, 1)

    def around(canvas: Canvas, deviation: float = side / 40) -> Canvas:
        coarse = cv2.resize(canvas, (SIZE // 4,) * 2, interpolation=cv2.INTER_AREA)
        return cv2.resize(cv2.GaussianBlur(coarse, (0, 0), deviation), (SIZE, SIZE))

    mean = np.full_like(view.canvas, view.mean())
    near = around(shaded(view.canvas - mean, share))
    tone = mean + shaded(near, 1 / (around(share) + 0.05))
    beyond = _periphery(photograph, random, random.uniform(0.7, 1.6))
    beyond = tone + (beyond - around(beyond)) * random.uniform(0, 1.2)
    return View(blend(beyond.astype(np.float32), view.canvas, share), stop, view.places)


def _view(pixels: Pixels, stop: Plane | None, places: Plane) -> View:
    small = cv2.resize(pixels, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    lit = cv2.inRange(small, (0, 0, 0), (2, 2, 2)) == 0
    return View(
        small.astype(np.float32), lit if stop is None else lit & stop, places.astype(np.float32)
    )

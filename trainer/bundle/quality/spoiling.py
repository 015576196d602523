"""Spoil a view in the ways that a clinic, or a damaged file, does."""

from itertools import permutations

import cv2
import numpy as np

from fundusdesk.analysis.gate_network import SIZE
from fundusdesk.imaging.field import crop_field
from fundusdesk.imaging.picture import Picture
from fundusdesk_trainer.bundle.quality.cameras import View
from fundusdesk_trainer.bundle.quality.drawing import (
    MIDDLE,
    Canvas,
    Plane,
    Random,
    as_pixels,
    blend,
    blurred,
    clouds,
    distance_from,
    shaded,
    skin,
    slope,
    spread,
)

_SWAPS = list(permutations(range(3)))[1:]


def cover(view: View, random: Random) -> Plane:
    """Glare, shadow, a lid, lashes or a smear on a part of it. Returns how much each pixel lost."""
    shape = [_patch, _patch, _patch, _patch, _side, _lashes][random.integers(6)]
    share = shape(view, random).clip(0, 1)
    kind = random.choice(["smear", "shadow", "glare", "other"], p=[0.33, 0.27, 0.25, 0.15])
    if kind == "shadow" and shape is _patch and random.random() < 0.6:
        share = blurred(share, random.uniform(4, 12))  # a small pupil's has no edge
    if kind == "smear" and shape is not _lashes:
        view.canvas = blend(view.canvas, _smeared(view, random, 2.5, 9), share)
        return share
    colour = {
        "glare": _light(random),
        "other": [skin(random), view.mean(), random.uniform(0, 255, 3)][random.integers(3)],
    }.get(kind, view.mean() * random.uniform(0, 0.12))
    view.canvas = blend(view.canvas, colour, share * min(1, random.uniform(0.85, 1.1)))
    return share


def blemish(view: View, random: Random) -> None:
    """What good photographs have too: a lens's reflex, dust, a caption, a bright rim, pigment."""
    for _ in range(random.integers(1, 4)):
        spot = 1.5 - distance_from(random.normal(0.5, 0.15, 2)) / spread(random, 0.005, 0.025)
        colour = _light(random) if random.random() < 0.6 else view.mean() * 0.5
        view.canvas = blend(view.canvas, colour, spot.clip(0, 1) * random.uniform(0.2, 0.7))
    if random.random() < 0.3:
        corner = (
            int(random.integers(SIZE * 3 // 4)),
            int(SIZE / 2 + random.choice([-1, 1]) * random.uniform(0.3, 0.42) * SIZE),
        )
        caption, ink = str(random.integers(10**7)), random.choice([0, 255], 3).tolist()
        letters = cv2.putText(
            np.zeros((SIZE, SIZE), np.uint8), caption, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.2, 255
        )
        view.canvas = blend(view.canvas, np.array(ink), letters / 400)
    if random.random() < 0.4:
        rim = (distance_from(random.normal(0.5, 0.03, 2)) - 0.42) * 10
        view.canvas = blend(view.canvas, _light(random), rim.clip(0, 1) * random.random())
    if random.random() < 0.5 and not np.isnan(view.places[1]).any():
        pigment = np.exp(
            -((distance_from(view.places[1]) / view.span / spread(random, 0.2, 0.6)) ** 2)
        )
        view.canvas = shaded(view.canvas, 1 - pigment * random.uniform(0.1, 0.35))


def dull(view: View, random: Random) -> None:
    """Out of focus, shaken, hazy or burnt out, all over."""
    kind = random.random()
    if kind < 0.55:
        view.canvas = _smeared(view, random, 1.4, 6)
    elif kind < 0.9:
        haze = view.mean() + (_light(random) * 0.6 - view.mean()) * random.random() ** 2
        share = np.full((SIZE, SIZE), random.uniform(0.78, 0.96))
        view.canvas = blend(view.canvas, haze, share)
        view.canvas = shaded(view.canvas, 1 + clouds(random, 3) * random.uniform(0, 0.2))
    else:
        view.canvas = view.canvas * float(
            spread(random, 260, 600) / view.mean()[1]
        ) + random.uniform(0, 90)


def falsify_colours(view: View, random: Random) -> bool:
    """Swapped channels, or the wrong colour space. False where that changes next to nothing."""
    (_, green, blue), kind, pixels = view.mean(), random.random(), as_pixels(view.canvas)
    seen = True
    wrong: Canvas
    if kind < 0.8:
        swap = _SWAPS[random.choice(5, p=[0.33, 0.33, 0.1, 0.1, 0.14])]
        wrong = np.ascontiguousarray(pixels[..., swap])
        seen = swap[0] != 0 or green > 1.12 * blue  # vessels are red even in a grey retina
    elif kind < 0.87:
        wrong = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]]
    elif kind < 0.94:
        wrong = cv2.cvtColor(pixels[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    else:
        wrong = 255 - pixels
    view.canvas = np.ascontiguousarray(wrong, np.float32)
    return bool(seen)


def drain_colours(view: View, random: Random) -> None:
    """A red-free or infrared photograph, or an angiogram, whose vessels are bright."""
    plane = view.canvas[..., random.choice([0, 1, 1, 1])]
    if random.random() < 0.3:
        plane = plane * 0.6 + (blurred(plane, 4) - plane) * random.uniform(3, 8)
    plane = plane * random.uniform(70, 170) / (plane[view.lit].sum() / (view.lit.sum() + 1) + 1)
    tint = [(1, 1, 1), (random.uniform(0, 0.25), 1, random.random() ** 2)][random.integers(2)]
    view.canvas = cv2.merge([plane * float(gain) for gain in tint]).astype(np.float32)


def tear(view: View, random: Random) -> None:
    """As a JPEG that has lost some bytes: from there on it is shifted, and mostly tinted."""
    margin, row = int(random.integers(SIZE // 3)), int(random.uniform(0.15, 0.8) * SIZE)
    whole = np.pad(shaded(view.canvas, view.lit), ((0, 0), (margin, margin), (0, 0)))
    shift = int(spread(random, 8, whole.shape[1] / 2) * random.choice([-1, 1]))
    whole[row:] = np.roll(whole[row:], (-random.integers(6), shift), axis=(0, 1))
    whole[row:] += (random.normal(0, 50) + random.normal(0, 35, 3)) * random.random()
    whole[row : row + random.integers(3)] = random.uniform(0, 200, 3)
    view.canvas = crop_field(Picture(as_pixels(whole)), SIZE).pixels.astype(np.float32)
    view.lit = np.ones_like(view.lit)


def _light(random: Random) -> Plane:
    return random.uniform(190, 270) * (1 - np.arange(3) * random.uniform(-0.05, 0.2))


def _smeared(view: View, random: Random, least: float, most: float) -> Canvas:
    """The field stop stays sharp, as a camera leaves it."""
    filled, deviation = blend(view.canvas, view.mean(), ~view.lit), spread(random, least, most)
    if random.random() < 0.65:
        return blurred(filled, deviation)
    reach, angle = deviation * 1.9, random.choice([0, random.uniform(0, np.pi)])
    way = np.array([np.cos(angle), np.sin(angle)]) * reach
    ends = np.round([round(reach) - way, round(reach) + way]).astype(int).tolist()
    streak = cv2.line(np.zeros((2 * round(reach) + 1,) * 2, np.float32), ends[0], ends[1], 1)
    return cv2.filter2D(filled, -1, streak / streak.sum())


def _patch(view: View, random: Random) -> Plane:
    aims = [view.places[1], view.places[0], MIDDLE, random.uniform(0.1, 0.9, 2)]
    aim = np.nan_to_num(aims[random.choice(4, p=[0.55, 0.07, 0.15, 0.23])], nan=0.5)
    distance = distance_from(aim + random.normal(0, 0.025, 2))
    if random.random() < 0.5:
        distance = distance * (1 + 0.18 * clouds(random, 5))
    radius = view.span * spread(random, 0.28, 0.95)
    return np.asarray(0.5 + (radius - distance) / (radius * spread(random, 0.03, 1)))


def _side(_: View, random: Random) -> Plane:
    edge = slope(random.uniform(0, 7)) + distance_from(MIDDLE) ** 2 * random.uniform(-0.5, 0.5)
    return np.asarray(0.5 + (edge - random.uniform(-0.12, 0.38)) / spread(random, 0.01, 0.45))


def _lashes(_: View, random: Random) -> Plane:
    drawn, reach = np.zeros((SIZE, SIZE), np.float32), random.uniform(0.15, 0.9) * SIZE
    for root in random.uniform(0, SIZE, random.integers(10, 26)):
        tip = (int(root + random.normal(0, 14)), int(reach * random.uniform(0.7, 1.1)))
        cv2.line(drawn, (int(root), 0), tip, 1, int(random.integers(2, 8)))
    return blurred(drawn[:: random.choice([-1, 1])].copy(), spread(random, 0.8, 3)) * 1.4

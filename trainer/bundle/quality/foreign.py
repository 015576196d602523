"""Draw what is no fundus photograph: outer eyes, scans, pages, and everyday pictures."""

from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from sklearn.datasets import load_sample_images

from fundusdesk.analysis.gate_network import SIZE
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import decode, resize
from fundusdesk_trainer.bundle.quality.drawing import (
    ACROSS,
    DOWN,
    Canvas,
    Plane,
    Random,
    as_pixels,
    blend,
    blurred,
    clouds,
    distance_from,
    field_stop,
    frame,
    shaded,
    skin,
    spread,
)


def foreign_picture(retina: Pixels, random: Random) -> tuple[Canvas, Plane]:
    """The picture, and its part of the square. A page may show `retina`."""
    kind = random.choice(5, p=[0.38, 0.24, 0.16, 0.07, 0.15])
    if kind == 4:
        return _page(retina, random), frame(random, 1.9)
    canvas = (_outer_eye, _everyday, _clutter, _scan)[kind](random)
    canvas = shaded(canvas, np.exp(clouds(random, 3) * random.uniform(0, 0.5)))
    if random.random() < 0.3:  # under a fundus camera's warm flash
        canvas *= np.array([1.1, random.uniform(0.6, 1), random.uniform(0.1, 0.7)], np.float32)
    stop = field_stop(random) if random.random() < 0.35 else frame(random, 1.8)
    return blurred(canvas, spread(random, 0.3, 1.8)), stop


def _grain(random: Random) -> Plane:
    return (
        sum(clouds(random, cells) * random.uniform(0, 0.09) for cells in (5, 12, 30, 80))
        + DOWN * 0
        + 1
    )


def _filled(colour: Plane) -> Canvas:
    return np.full((SIZE, SIZE, 3), colour, np.float32)


def _outer_eye(random: Random) -> Canvas:
    centre, width = random.normal(0.5, 0.06, 2), spread(random, 0.2, 1)
    height, tilt = width * random.uniform(0.33, 0.7), random.normal(0, 0.12)
    across = (ACROSS - centre[0]) / width
    down = (DOWN - centre[1] - (ACROSS - centre[0]) * tilt) / height
    beyond_lids = np.abs(down) - (1 - across**2)
    radius = width * random.uniform(0.36, 0.55)
    gaze = centre + random.normal(0, 0.1 * width, 2)
    out = distance_from(gaze) / radius

    hues = np.array([(90, 50, 25), (40, 25, 20), (90, 120, 145), (105, 115, 80), (150, 80, 30)])
    iris = _filled(hues[random.integers(5)] * random.uniform(0.6, 1.3))
    iris = shaded(iris, _grain(random) ** 2 * (1 - 0.6 * out.clip(0, 1) ** 6))
    pupil = [
        np.full(3, 8),
        np.full(3, 8),
        random.uniform(90, 220) * random.uniform(0.85, 1, 3),
        np.array([210, 80, 25]),
    ]
    iris = blend(
        iris, pupil[random.integers(4)], ((random.uniform(0.25, 0.7) - out) * 15).clip(0, 1)
    )
    tone = skin(random)
    white = _filled(tone + (tone.max() * 1.05 - tone) * random.uniform(0.4, 1))
    ball = blend(
        shaded(white, _grain(random) * (1 - 0.3 * across**2)), iris, ((1 - out) * 12).clip(0, 1)
    )
    for glint in gaze + random.normal(0, 0.3 * radius, (random.integers(1, 4), 2)):
        ball = blend(
            ball, np.full(3, 255), distance_from(glint) < radius * random.uniform(0.05, 0.16)
        )

    folds = _grain(random)
    for above, thickness in (
        (0, 0.12),
        (random.uniform(0.3, 0.8), 0.1),
        (random.uniform(1.4, 2.4), 0.4),
    ):
        line = np.exp(-(((beyond_lids - above) / thickness) ** 2)) * np.where(
            down < 0, 1, 0.3 * (not above)
        )
        folds = folds * (1 - line * random.uniform(0.2, 0.9))
    canvas = blend(ball, shaded(_filled(tone), folds), (beyond_lids * 12 + 0.5).clip(0, 1))
    for along in random.uniform(-0.9, 0.9, random.integers(70)):
        side = random.choice([-1, -1, 1])
        root = centre + np.array(
            [along * width, side * height * (1 - along**2) + along * width * tilt]
        )
        tip = root + np.array([along + random.normal(0, 0.3), side]) * width * random.uniform(
            0.05, 0.25
        )
        ends = (np.array([root, tip]) * SIZE).astype(int).tolist()
        cv2.line(canvas, ends[0], ends[1], (tone * random.uniform(0.05, 0.5)).tolist())
    return canvas


@cache
def _samples() -> list[Pixels]:
    """A temple, a flower and a portrait, which come with scikit-learn and Matplotlib."""
    portrait = Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")
    return [*load_sample_images().images, decode(portrait.read_bytes()).pixels]


def _everyday(random: Random) -> Canvas:
    picture = _samples()[random.integers(3)]
    side = int(spread(random, 90, min(picture.shape[:2])))
    top, left = (random.integers(extent - side + 1) for extent in picture.shape[:2])
    part = resize(picture[top : top + side, left : left + side], SIZE, SIZE)
    if part.std(axis=(0, 1)).max() < 18:  # plain sky could as well be a cataract
        return _clutter(random)
    channels = random.permutation(3) if random.random() < 0.4 else np.arange(3)
    return np.ascontiguousarray(np.rot90(part, random.integers(4))[..., channels], np.float32)


def _clutter(random: Random) -> Canvas:
    """Overlapping shapes of all sizes have the statistics of everyday scenes."""
    if random.random() < 0.15:  # or a plain texture, such as cloth or static
        cells, strength = int(spread(random, 40, SIZE)), spread(random, 8, 50)
        noise = cv2.merge([clouds(random, cells) * strength for _ in range(3)])
        return _filled(random.uniform(60, 200) * random.uniform(0.8, 1.2, 3)) + noise
    base, variety = skin(random) * [1, 0.8, 0.6], random.uniform(0.2, 1)
    canvas = _filled(base)
    for size in np.sort([spread(random, 2, 70) for _ in range(random.integers(8, 60))])[::-1]:
        colour = (
            base * random.uniform(0.2, 1.4) * (1 - variety) + random.uniform(0, 255, 3) * variety
        ).tolist()
        centre = random.integers(SIZE, size=2)
        if random.random() < 0.5:
            axes = (int(size), int(size * random.random()))
            cv2.ellipse(canvas, centre.tolist(), axes, random.uniform(0, 180), 0, 360, colour, -1)
        else:
            cv2.fillPoly(
                canvas, [(centre + random.normal(0, size, (4, 2))).astype(np.int32)], colour
            )
    return shaded(canvas, _grain(random) ** random.integers(1, 3))


def _scan(random: Random) -> Canvas:
    """The speckled layers of an OCT or ultrasound scan, in grey or a colour scale."""
    depth = DOWN + clouds(random, 5)[:1] * 0.04 + random.normal(0, 0.07)
    layers = np.interp(
        depth, np.sort(random.uniform(0.3, 0.7, 10)), [10, *random.uniform(50, 240, 8), 20]
    )
    echo = as_pixels(layers * (1 + 0.25 * clouds(random, 100)))
    scale = random.choice([cv2.COLORMAP_JET, cv2.COLORMAP_HOT, cv2.COLORMAP_BONE])
    return cv2.applyColorMap(echo, int(scale))[..., ::-1].astype(np.float32)


def _page(retina: Pixels, random: Random) -> Canvas:
    side = 3 * SIZE
    paper = random.choice([random.uniform(200, 250), random.uniform(25, 70)]) * random.uniform(
        0.88, 1, 3
    )
    page = np.full((side, side, 3), paper, np.uint8)
    for left, top, right, bottom in random.integers(
        -side // 2, side, (random.integers(4), 4)
    ).tolist():
        cv2.rectangle(page, (left, top), (right, bottom), random.uniform(0, 255, 3).tolist(), -1)
    margin, size = int(random.integers(side // 2)), random.uniform(0.25, 0.7)
    for top in range(20, side, int(size * 50)):
        words = "".join(random.choice(list("etaoinshrdlu0123   "), random.integers(40)))
        cv2.putText(
            page, words, (margin, top), cv2.FONT_HERSHEY_SIMPLEX, size, (255 - paper).tolist()
        )
    for _ in range(random.integers(3)):
        width = int(side * random.uniform(0.25, 0.55))
        x, y = random.integers(side - width, size=2)
        page[y : y + width, x : x + width] = resize(retina, width, width)
    return resize(page, SIZE, SIZE).astype(np.float32)

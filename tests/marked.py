"""Folders of photographs with masks, made from the sample."""

import cv2
import numpy as np
from helpers import encoded, write

from fundusdesk.checks.specimens import retina, with_lesions


def _save(folder, pairs, splits):
    for number, (pixels, mask) in enumerate(pairs):
        write(folder / f"{number}.jpg", pixels)
        write(folder / f"{number}.png", encoded(mask, "PNG"))
    rows = (f"{number}.jpg,{number}.png,{split}" for number, split in enumerate(splits))
    (folder / "labels.csv").write_text("\n".join(["image,mask,split", *rows]))
    return folder


def marked_lesions(folder, splits):
    """Whole frames, with margins."""
    eye, pairs = retina(700), []
    for number in range(len(splits)):
        sick = with_lesions(eye, number)
        change = sick[..., 1] / np.maximum(eye[..., 1], 1)
        mask = (2 * (change < 0.7) * (eye[..., 1] > 20) + 4 * (change > 1.5)).astype(np.uint8)
        pairs.append((np.pad(sick, ((0, 0), (150, 50), (0, 0))), np.pad(mask, ((0, 0), (150, 50)))))
    return _save(folder, pairs, splits)


def marked_discs(folder, splits):
    mask = np.zeros((700, 700), np.uint8)
    cv2.ellipse(mask, (112, 319), (44, 48), 0, 0, 360, 100, -1)
    cv2.circle(mask, (114, 319), 20, 200, -1)
    return _save(folder, [(retina(700), mask)] * len(splits), splits)

"""Made-up outlines. The eye is a right one, with a disc 0.1 wide at 0.25 from the fovea."""

from dataclasses import replace

import numpy as np

from fundusdesk.analysis.results import Disc, Landmarks, Lesion, LesionKind, Lesions, Point

FOVEA, DISC = Point(0.5, 0.5), Point(0.75, 0.5)


def circle(x, y, radius):
    turns = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    return tuple(Point(x + radius * float(np.cos(t)), y + radius * float(np.sin(t))) for t in turns)


def lesion(kind, x, y, radius=0.01):
    return Lesion(LesionKind(kind), circle(x, y, radius))


def outlined(analysis, *lesions, ratio=0.4, fovea=FOVEA, disc=DISC):
    """`analysis` with these lesions, a disc and landmarks."""
    edge, cup = (circle(*disc, 0.05), circle(*disc, 0.05 * (ratio or 0.4))) if disc else ((), ())
    stages = {
        "landmarks": Landmarks(digest="drawn", disc=disc, fovea=fovea),
        "lesions": Lesions(digest="drawn", found=lesions),
        "disc": Disc(digest="drawn", disc=edge, cup=cup, cup_to_disc=disc and ratio),
    }
    return replace(analysis, stages={**analysis.stages, **stages})

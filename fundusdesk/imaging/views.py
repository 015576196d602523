"""Ways of showing a photograph that help a grader. The models never see them."""

import cv2
import numpy as np

from fundusdesk.imaging.picture import Pixels

VIEWS = ("Colour", "Red-free", "Contrast")


def in_view(pixels: Pixels, view: str) -> Pixels:
    if view == "Red-free":  # blood absorbs green most, so vessels and haemorrhages stand out
        green = cv2.createCLAHE(1.2, (4, 4)).apply(cv2.extractChannel(pixels, 1))
        return np.asarray(cv2.cvtColor(green, cv2.COLOR_GRAY2RGB), np.uint8)
    if view == "Contrast":
        light, *colour = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb))
        evened = cv2.merge([cv2.createCLAHE(3.0, (8, 8)).apply(light), *colour])
        return np.asarray(cv2.cvtColor(evened, cv2.COLOR_YCrCb2RGB), np.uint8)
    return pixels

"""From a file's own samples to the sRGB that the models learned from."""

import io
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fundusdesk.imaging.picture import Pixels, UnreadableError

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

type Samples = NDArray[Any]
"""Height x width, and x channels if there are several. Of any depth."""

_SENSOR_BITS = (10, 12, 14)
_SWATCHES = np.array([list(product(range(0, 256, 51), repeat=3))], np.uint8)


def to_eight_bits(samples: Samples, bits: int | None = None) -> NDArray[np.uint8]:
    """`bits` is the depth that the file declares, if it declares more than its container's."""
    if samples.dtype == np.uint8 and (bits or 8) >= 8:
        return samples
    samples = np.ascontiguousarray(samples, samples.dtype.newbyteorder("="))
    if samples.dtype.kind != "u" or samples.itemsize > 2:
        samples = samples.astype(np.float32).clip(0)
    peak = float(samples.max())
    if bits == 16 and peak < 256:  # no exposure is that dark: they are bytes, widened
        bits = 8
    white = max(peak, 2**bits - 1) if bits else _white_of(peak)
    return np.asarray(cv2.convertScaleAbs(samples, alpha=255 / white), np.uint8)


def _white_of(peak: float) -> float:
    """Cameras put 10 to 14 bits in 16 without saying so. Only a highlight that is burnt out at
    their ceiling tells such a picture from a dark one, which must not be brightened and passed."""
    if peak < 256:
        return 1 if peak <= 1 else 255
    if peak >= 2 ** max(_SENSOR_BITS):
        return max(peak, 2**16 - 1)
    for bits in _SENSOR_BITS:
        if 255 / 256 <= peak / 2**bits < 1:
            return float(2**bits - 1)
    raise UnreadableError(
        f"Its brightest sample is {peak:.0f} of 65535: it is far too dark, or has fewer bits than "
        "the file says. Take it again, or export it with 8 bits or as DICOM."
    )


def as_rgb(samples: NDArray[np.uint8]) -> Pixels:
    """From grey or RGB, with or without alpha. What is transparent becomes black."""
    samples = np.atleast_3d(samples)
    channels = samples.shape[2]
    if channels == 3:
        return samples
    pixels = samples[..., :3] if channels > 3 else np.dstack([samples[..., 0]] * 3)
    if channels in (2, 4) and samples[..., -1].min() < 255:
        alpha = np.dstack([samples[..., -1]] * 3)
        return np.asarray(cv2.multiply(pixels, alpha, scale=1 / 255), np.uint8)
    return np.ascontiguousarray(pixels)


def from_ycbcr(samples: Pixels) -> Pixels:
    light, blue, red = cv2.split(samples)
    return np.asarray(cv2.cvtColor(cv2.merge([light, red, blue]), cv2.COLOR_YCrCb2RGB), np.uint8)


def from_cmyk(image: Image.Image, profile: bytes | None) -> Pixels:
    transform = _transform(profile, "CMYK") if profile else None
    return np.asarray(transform.apply(image) if transform else image.convert("RGB"))


def to_srgb(pixels: Pixels, profile: bytes | None) -> Pixels:
    transform = _transform(profile, "RGB") if profile else None
    return np.asarray(transform.apply(Image.fromarray(pixels))) if transform else pixels


@lru_cache(1)
def adobe_rgb() -> bytes:
    """The profile that a camera names in its EXIF data, without embedding it."""
    import imagecodecs

    return bytes(imagecodecs.cms_profile("adobergb"))


@lru_cache(8)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None for a profile that changes nothing, is damaged, or is for other channels."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            *(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"),
            flags=ImageCms.Flags.NOCACHE,  # so that threads can share it
        )
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        changed = np.asarray(transform.apply(Image.fromarray(_SWATCHES)))
        if cv2.absdiff(changed, _SWATCHES).max() <= 1:
            return None
    return transform

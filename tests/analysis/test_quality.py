import cv2
import numpy as np
import pytest
from helpers import screened
from PIL import Image, ImageDraw
from pydicom import uid

from fundusdesk.checks.specimens import as_dicom
from fundusdesk.imaging.reading import resize
from fundusdesk.reports.wording import reason_text


def scaled(pixels, *gains):
    return (pixels * np.array(gains, float)).clip(0, 255).astype(np.uint8)


def covered(pixels, colour):
    upper = np.arange(len(pixels))[:, None, None] < len(pixels) / 2
    return np.where(upper & (pixels.max(axis=2, keepdims=True) > 10), colour, pixels).astype(
        np.uint8
    )


def glaring(pixels):
    spot = cv2.circle(np.zeros_like(pixels), (450, 400), 240, (255, 255, 255), -1)
    return cv2.add(pixels, cv2.GaussianBlur(spot, (0, 0), 20))


def veiled(pixels, colour, share):
    """`share` takes the distances down and across from the centre, in radii."""
    down, across = np.mgrid[-1 : 1 : pixels.shape[0] * 1j, -1 : 1 : pixels.shape[1] * 1j]
    veil = (np.clip(share(down, across), 0, 1) * (pixels.max(axis=2) > 10))[..., None]
    return (pixels * (1 - veil) + np.array(colour) * veil).astype(np.uint8)


def screenshot(pixels, background):
    page = Image.new("RGB", (1366, 768), background)
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, 1366, 60), fill=(40, 90, 160))
    for line in range(20):
        draw.text((20, 90 + 30 * line), f"Row {line} of a patient list", fill="grey", font_size=18)
    page.paste(Image.fromarray(pixels).resize((600, 600)), (600, 110))
    return np.asarray(page)


def outer_eye(_):
    picture = Image.new("RGB", (800, 560), (214, 164, 140))
    draw = ImageDraw.Draw(picture)
    draw.ellipse((120, 150, 680, 410), fill=(235, 230, 228), outline=(50, 30, 25), width=9)
    draw.ellipse((285, 165, 515, 395), fill=(70, 100, 130))
    draw.ellipse((355, 235, 445, 325), fill="black")
    for x in range(160, 660, 18):
        draw.line((x, 190, x - 25, 90), fill=(40, 25, 20), width=3)
    return np.asarray(picture)


def two_lasers(pixels):
    small = resize(pixels[140:760, 140:760], 260, 260)
    return scaled(
        np.pad(
            small,
            ((110, 110), (300, 300), (0, 0)),
            mode="linear_ramp",
            end_values=((150, 150), (130, 130), (0, 0)),
        ),
        0.55,
        0.75,
        0,
    )


POOR = {
    "blurred": (lambda p: cv2.GaussianBlur(p, (0, 0), 14), "blurred"),
    "dark": (lambda p: scaled(p, 0.1), "dark"),
    "nearly black": (lambda p: scaled(p, 0.04), "dark"),
    "glare": (glaring, "glaring"),
    "over-exposed": (lambda p: scaled(p, 3), "over-exposed"),
    "tiny": (lambda p: resize(p, 100, 100), "small"),
    "half dark": (lambda p: covered(p, 0), "partly covered"),
    "half behind a lid": (lambda p: covered(p, (170, 120, 105)), "photograph is"),
    "shaken": (lambda p: cv2.blur(p, (35, 1)), "blurred"),
    "hazy": (lambda p: veiled(p, (150, 130, 110), lambda *_: 0.88), "hazy"),
    "a small pupil": (
        lambda p: veiled(p, (15, 6, 4), lambda y, x: 2.2 - 3 * np.hypot(y, x)),
        "shadowed",
    ),
    "flare over half": (
        lambda p: veiled(p, (225, 205, 180), lambda _, x: 0.5 + 1.2 * x),
        "photograph is",
    ),
    "half cut off": (lambda p: p[:, :430], "partly covered"),
}
FOREIGN = {
    "black": np.zeros_like,
    "white": lambda p: np.full_like(p, 255),
    "plain orange": lambda p: np.full_like(p, (200, 90, 40)),
    "one pixel": lambda p: p[400:401, 400:401],
    "a line": lambda p: p[400:402],
    "noise": lambda p: np.random.default_rng(0).integers(0, 255, p.shape, np.uint8),
    "greyscale": lambda p: p[..., 1],
    "green only": lambda p: scaled(p, 0, 1, 0),
    "red removed": lambda p: scaled(p, 0, 1, 1),
    "light screenshot": lambda p: screenshot(p, (240, 240, 240)),
    "white screenshot": lambda p: screenshot(p, "white"),
    "dark screenshot": lambda p: screenshot(p, (30, 32, 38)),
    "outer eye": outer_eye,
    "ultra-widefield": two_lasers,
    "DICOM OCT": lambda p: as_dicom(
        p, SOPClassUID=uid.OphthalmicTomographyImageStorage, Modality="OPT"
    ),
    "DICOM infrared": lambda p: as_dicom(
        np.ascontiguousarray(p[..., :1]), SamplesPerPixel=1, PhotometricInterpretation="MONOCHROME2"
    ),
}


@pytest.mark.parametrize("kind", POOR)
def test_a_poor_retina_is_ungradable_and_keeps_its_probabilities(kind, screener, healthy):
    spoil, words = POOR[kind]
    analysis = screened(screener, spoil(healthy))
    assert analysis.verdict.result == "ungradable"
    assert words in reason_text(analysis.verdict)
    assert "referable" in analysis.probabilities


@pytest.mark.parametrize("kind", FOREIGN)
def test_what_is_no_fundus_photograph_gets_no_probabilities(kind, screener, healthy):
    analysis = screened(screener, FOREIGN[kind](healthy))
    assert (analysis.verdict.result, analysis.probabilities) == ("not_fundus", {})


@pytest.mark.parametrize(
    "camera",
    [
        lambda p: p[110:790],
        lambda p: p[170:730, 110:790],
        lambda p: scaled(p, 0.8, 1.1, 1.4),
        lambda p: scaled(p, 0.7, 0.7, 0.1),
    ],
    ids=["cut above and below", "no dark corners", "cool", "no blue"],
)
def test_other_cameras_are_not_turned_away(camera, screener, healthy):
    assert screened(screener, camera(healthy)).verdict.result == "routine"


def test_a_poor_photograph_with_disease_is_referred_and_says_both(screener, diseased):
    verdict = screened(screener, covered(diseased, 0)).verdict
    assert verdict.result == "refer"
    assert "DR" in reason_text(verdict)
    assert "partly covered" in reason_text(verdict)

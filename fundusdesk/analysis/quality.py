"""What must not be graded, and what is too poor to be called healthy.

No one check is enough: the features' distance stops most foreign pictures but also fires on dark
or blurred retinas, and the `gradable` output misses glare, covered fields and tiny files.
"""

from fundusdesk.imaging.measures import Measures
from fundusdesk.models.card import Familiarity

MIN_DIAMETER = 200
_DARK = 34
_FIELD_STOP = 0.2  # roundness
_BLURRED = 0.0105


def why_not_fundus_by_pixels(pixels: Measures | None) -> str:
    """The checks that need no model. Blank where the picture passes."""
    if pixels is None or (pixels.contrast < 3 and pixels.roundness < _FIELD_STOP):
        return "A blank picture."
    burnt_out = pixels.glare > 0.5 and pixels.roundness >= _FIELD_STOP
    if pixels.colour <= min(3, pixels.brightness * 0.08) and not burnt_out:
        return "A picture without colour, such as an OCT scan, a red-free photograph or a page."
    means = (pixels.red, pixels.green, pixels.blue)
    if pixels.roundness < _FIELD_STOP and min(means) > 0.99 * max(means):
        return "Not a photograph of the retina."  # the features take a grey speckle for haze
    if pixels.red < 0.4 * pixels.green:
        return "A red-free or false-colour picture. Only colour photographs can be screened."
    if pixels.clutter > 0.05:
        return "A screenshot or a page, not the camera's own photograph."
    return ""


def why_not_fundus_by_features(pixels: Measures, distance: float, limits: Familiarity) -> str:
    """Blank where the picture passes, and for a retina that is only dark or blurred."""
    if pixels.brightness < _DARK:
        return ""
    has_field_stop = pixels.roundness >= _FIELD_STOP
    # Ultra-widefield cameras scan with a red and a green laser, so even the disc has no blue.
    two_lasers = pixels.bluest <= 12 and pixels.green > 0.3 * pixels.red and pixels.detail > 0.008
    if two_lasers and distance > limits.unusual * (0.85 if has_field_stop else 0.65):
        return "An ultra-widefield picture. Only standard fundus photographs can be screened."
    retina_coloured = pixels.blue < 0.55 * pixels.red and pixels.green < 0.85 * pixels.red
    if has_field_stop:
        spoiled = retina_coloured or pixels.detail < 2 * _BLURRED or pixels.glare > 0.1
        foreign = distance > limits.foreign and not spoiled
    else:
        blurred = pixels.detail < (_BLURRED if retina_coloured else _BLURRED / 2)
        foreign = distance > limits.unusual and not (blurred and pixels.red > 1.1 * pixels.green)
    return "Not a photograph of the retina." if foreign else ""


def quality_faults(
    pixels: Measures, distance: float, limits: Familiarity, looks_gradable: bool
) -> list[str]:
    """Phrases that follow "The photograph is", most specific first. Empty if it can be judged."""
    washed_out = pixels.saturated > 0.6 and pixels.green > 150
    partial = pixels.coverage < 0.47 or pixels.lopsided > 0.18 or pixels.elongation > 1.85
    soft = pixels.detail < _BLURRED and distance > 0.78 * limits.unusual
    checks = {
        "too small": pixels.diameter < MIN_DIAMETER,
        "too dark": pixels.brightness < _DARK,
        "glaring or over-exposed": pixels.glare > 0.12 or washed_out,
        "partly covered or cut off": partial,
    }
    general = {
        "blurred, hazy or shadowed": soft or not looks_gradable,
        "partly covered": pixels.featureless > 0.25,
        "unlike those that the model learned from": distance > limits.unusual,
    }
    return [fault for fault, found in checks.items() if found] or [
        fault for fault, found in general.items() if found
    ][:1]

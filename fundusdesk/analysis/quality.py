"""The quality gate: what must not be graded, and what is too poor to be called healthy."""

from collections.abc import Callable

from fundusdesk.analysis.reasons import Code, Fault, Reason
from fundusdesk.analysis.results import Landmarks, Quality
from fundusdesk.imaging.field import Field
from fundusdesk.imaging.measures import Measures, measure

MIN_DIAMETER = 200
_DARK = 34
_FIELD_STOP = 0.2  # roundness
_DIGEST = "pixel rules"


class QualityGate:
    def __init__(self, device: str, notify: Callable[[str], None]) -> None:
        """The pixel rules need no device."""

    def close(self) -> None:
        """They hold no threads."""

    def inspect(self, field: Field) -> tuple[Quality, Landmarks | None]:
        pixels = measure(field)
        if pixels is None:
            return Quality(digest=_DIGEST, not_fundus=Reason(Code.BLANK)), None
        if code := _why_not_fundus(pixels):
            return Quality(digest=_DIGEST, not_fundus=Reason(code)), None
        return Quality(digest=_DIGEST, faults=_faults(pixels)), None


def _why_not_fundus(pixels: Measures) -> Code | None:
    if pixels.contrast < 3 and pixels.roundness < _FIELD_STOP:
        return Code.BLANK
    burnt_out = pixels.glare > 0.5 and pixels.roundness >= _FIELD_STOP
    if pixels.colour <= min(3, pixels.brightness * 0.08) and not burnt_out:
        return Code.COLOURLESS
    means = (pixels.red, pixels.green, pixels.blue)
    if pixels.roundness < _FIELD_STOP and min(means) > 0.99 * max(means):
        return Code.NO_RETINA
    if pixels.red < 0.4 * pixels.green:
        return Code.FALSE_COLOUR
    return Code.SCREENSHOT if pixels.clutter > 0.05 else None


def _faults(pixels: Measures) -> tuple[Fault, ...]:
    washed_out = pixels.saturated > 0.6 and pixels.green > 150
    checks = {
        Fault.TOO_SMALL: pixels.diameter < MIN_DIAMETER,
        Fault.TOO_DARK: pixels.brightness < _DARK,
        Fault.GLARE: pixels.glare > 0.12 or washed_out,
        Fault.CUT_OFF: pixels.coverage < 0.47 or pixels.lopsided > 0.18 or pixels.elongation > 1.85,
    }
    found = tuple(fault for fault, there in checks.items() if there)
    return found or (Fault.COVERED,) * (pixels.featureless > 0.25)

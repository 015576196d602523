"""The quality gate: what must not be graded, and what is too poor to be called healthy.

The pixels say what can be measured: size, exposure and shape. A small network says the rest.
"""

from collections.abc import Callable, Container
from pathlib import Path

import numpy as np

from fundusdesk.analysis.gate_network import Cells, Sign, gate_input
from fundusdesk.analysis.landmarks import Layout
from fundusdesk.analysis.reasons import Code, Fault, Reason
from fundusdesk.analysis.results import Landmarks, Quality
from fundusdesk.imaging.field import Field
from fundusdesk.imaging.measures import Measures, measure
from fundusdesk.models.catalogue import bundled_path
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.probabilities import sigmoid
from fundusdesk.models.runners.devices import open_runner
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk.models.tangent import linear_head

GATE_MODEL = "quality"
MIN_DIAMETER = 200
_BUNDLED = bundled_path(GATE_MODEL)
_DARK = 34
_FIELD_STOP = 0.2  # roundness
_WIDEFIELD_SPAN = 0.22  # a field of about 70 degrees


class QualityGate:
    """Any number of threads may use it at once."""

    def __init__(self, device: str, notify: Callable[[str], None], file: Path = _BUNDLED) -> None:
        model = ModelFile.open(file)
        self._digest = model.digest
        self._thresholds = {Sign(o.name): o.threshold for o in model.card.outputs if o.threshold}
        self._layer = linear_head(model)
        self._runner = open_runner(encoders_of(model)[0], device, notify)

    def close(self) -> None:
        self._runner.close()

    def inspect(self, field: Field) -> tuple[Quality, Landmarks | None]:
        """Landmarks are given where the picture is clear enough to trust them."""
        pixels = measure(field)
        if pixels is None:
            return self._refusal(Code.BLANK), None
        odds, layout = self.look(field)
        signs = {sign for sign, threshold in self._thresholds.items() if odds[sign] >= threshold}
        if code := _why_not_fundus(pixels, signs, layout):
            return self._refusal(code), None

        macula = layout.shows_macula and Sign.MACULA_HIDDEN not in signs
        faults = _measured_faults(pixels) or _seen_faults(signs, layout)
        quality = Quality(digest=self._digest, faults=faults, disc_only=not (faults or macula))
        if signs & {Sign.TORN, Sign.UNCLEAR, Sign.OFF_TARGET} or not layout.plausible:
            return quality, None
        disc, fovea = layout.in_frame(layout.disc), layout.in_frame(layout.fovea)
        return quality, Landmarks(digest=self._digest, disc=disc, fovea=fovea)

    def look(self, field: Field) -> tuple[dict[Sign, float], Layout]:
        """The network's own answer: each sign's probability, and the likeliest layout."""
        maps = self._runner(gate_input(field.pixels))[None]
        if not np.isfinite(maps.sum()):
            raise ArithmeticError("the quality gate's output is not a number")
        cells = Cells(maps, self._layer.weight, self._layer.bias)
        odds = sigmoid(cells.sign_logits()[0].astype(float)).tolist()
        disc, fovea = cells.places()[0].tolist()
        layout = Layout(field, tuple(disc), tuple(fovea), float(cells.sureness().min()))
        return dict(zip(Sign, odds, strict=True)), layout

    def _refusal(self, code: Code) -> Quality:
        return Quality(digest=self._digest, not_fundus=Reason(code))


def _why_not_fundus(pixels: Measures, signs: Container[Sign], layout: Layout) -> Code | None:
    burnt_out = pixels.glare > 0.5 and not pixels.boxed
    panorama = pixels.boxed and pixels.elongation > 1.5
    # Inside a fundus camera's round field stop, what is too dark or too bright is a retake.
    if pixels.roundness >= _FIELD_STOP and (burnt_out or pixels.brightness < _DARK):
        signs = ()
    checks = {
        Code.BLANK: pixels.contrast < 3 and pixels.boxed,
        Code.COLOURLESS: pixels.colour <= min(3, pixels.brightness * 0.08) and not burnt_out,
        Code.SCREENSHOT: pixels.clutter > 0.05,
        Code.NO_RETINA: Sign.FOREIGN in signs,
        Code.FALSE_COLOUR: Sign.MONOCHROME in signs,
        Code.WIDEFIELD: Sign.WIDEFIELD in signs or (panorama and layout.span < _WIDEFIELD_SPAN),
    }
    return next((code for code, found in checks.items() if found), None)


def _measured_faults(pixels: Measures) -> tuple[Fault, ...]:
    washed_out = pixels.saturated > 0.6 and pixels.green > 150
    checks = {
        Fault.TOO_SMALL: pixels.diameter < MIN_DIAMETER,
        Fault.TOO_DARK: pixels.brightness < _DARK,
        Fault.GLARE: pixels.glare > 0.12 or washed_out,
        Fault.CUT_OFF: pixels.coverage < 0.47 or pixels.lopsided > 0.18 or pixels.elongation > 1.85,
    }
    return tuple(fault for fault, found in checks.items() if found)


def _seen_faults(signs: Container[Sign], layout: Layout) -> tuple[Fault, ...]:
    """The first alone, since each brings on those after it."""
    needs_macula = not layout.disc_centred
    aimed = layout.shows_disc and (layout.shows_macula or not needs_macula)
    checks = {
        Fault.DAMAGED: Sign.TORN in signs,
        Fault.FALSE_COLOURS: Sign.FALSE_COLOURS in signs,
        Fault.BLURRED: Sign.UNCLEAR in signs,
        Fault.MACULA_HIDDEN: Sign.MACULA_HIDDEN in signs and needs_macula,
        Fault.COVERED: Sign.OBSCURED in signs,
        Fault.OFF_TARGET: Sign.OFF_TARGET in signs or not aimed,
    }
    return tuple(fault for fault, found in checks.items() if found)[:1]

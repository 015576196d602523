"""From a photograph to a training example: a random view, spoilt or not, and the truth about it."""

from dataclasses import dataclass

import cv2
import numpy as np

from fundusdesk.analysis.gate_network import NOT_FUNDUS_SIGNS, SIZE, Sign, gate_input
from fundusdesk.imaging.picture import Pixels
from fundusdesk_trainer.bundle.quality import cameras, spoiling
from fundusdesk_trainer.bundle.quality.cameras import View
from fundusdesk_trainer.bundle.quality.drawing import (
    MIDDLE,
    Plane,
    Random,
    as_pixels,
    clouds,
    distance_from,
    shaded,
    spread,
)
from fundusdesk_trainer.bundle.quality.foreign import foreign_picture
from fundusdesk_trainer.bundle.quality.photographs import Photograph, Places

type Truth = dict[Sign, bool | None]
"""A sign that is absent or None is not known, and teaches nothing."""

_SHARES = {
    None: 0.35,
    Sign.MACULA_HIDDEN: 0.25,
    Sign.UNCLEAR: 0.08,
    Sign.FALSE_COLOURS: 0.08,
    Sign.OFF_TARGET: 0.06,
    Sign.TORN: 0.035,
    Sign.MONOCHROME: 0.02,
    Sign.WIDEFIELD: 0.04,
    Sign.FOREIGN: 0.085,
}
_UNKNOWN = np.full((2, 2), np.nan, np.float32)
_RETINA: Truth = dict.fromkeys((*NOT_FUNDUS_SIGNS, Sign.FALSE_COLOURS, Sign.TORN), False)


@dataclass(frozen=True, slots=True)
class Example:
    pixels: Pixels
    places: Places
    truth: Truth
    spoilt: Plane | None = None
    """How much each pixel has lost."""


def random_sign(random: Random) -> Sign | None:
    return list(_SHARES)[random.choice(len(_SHARES), p=list(_SHARES.values()))]


def make_example(photograph: Photograph, sign: Sign | None, random: Random) -> Example:
    """One that shows `sign`, if the photograph lends itself to that."""
    if sign is Sign.FOREIGN:
        view = View(*foreign_picture(photograph.pixels, random), _UNKNOWN)
        return _finished(view, {sign: True, Sign.TORN: False}, random)
    if sign is Sign.WIDEFIELD and photograph.located:
        view = cameras.widefield_view(photograph, random)
        return _finished(view, _RETINA | {sign: True}, random)
    if sign is Sign.OFF_TARGET and photograph.located:
        view = cameras.stray_view(photograph, random)
        cameras.recolour(view, random)
        return _finished(view, _RETINA | {sign: True}, random)

    view, truth = cameras.usual_view(photograph, random), _truth_of(photograph)
    cameras.recolour(view, random)
    if random.random() < 0.3:
        spoiling.blemish(view, random)
    spoilt = np.zeros((SIZE, SIZE), np.float32)
    match sign:
        case Sign.MACULA_HIDDEN:
            spoilt = spoiling.cover(view, random)
            truth |= _covered(view, spoilt, truth)
        case Sign.UNCLEAR:
            spoiling.dull(view, random)
            if random.random() < 0.6:  # what is on the camera stays sharp
                spoiling.blemish(view, random)
            return _finished(view, _RETINA | {sign: True}, random)
        case Sign.FALSE_COLOURS:
            seen = spoiling.falsify_colours(view, random)
            truth = _RETINA | {sign: seen or None}
        case Sign.MONOCHROME if photograph.good:
            spoiling.drain_colours(view, random)
            truth = {sign: True, Sign.WIDEFIELD: False}
        case Sign.TORN if photograph.good:
            spoiling.tear(view, random)
            view.places = _UNKNOWN
            return _finished(view, _RETINA | {sign: True, Sign.FALSE_COLOURS: None}, random)
    return _finished(view, truth, random, spoilt if photograph.good else None)


def _truth_of(photograph: Photograph) -> Truth:
    truth = _RETINA | {Sign.UNCLEAR: None if photograph.good is None else not photograph.good}
    located = not np.isnan(photograph.places[1]).any()
    if located:
        truth[Sign.OFF_TARGET] = False
    if photograph.good and (located or photograph.diseased_macula):
        truth |= dict.fromkeys((Sign.OFF_TARGET, Sign.OBSCURED, Sign.MACULA_HIDDEN), False)
    return truth


def _covered(view: View, spoilt: Plane, before: Truth) -> Truth:
    """Between a trace and a real loss, either answer will do."""

    def lost(place: Plane, radius: float) -> float:
        part = (distance_from(place) < radius) & view.lit
        return float(spoilt[part].mean()) if part.any() else np.nan

    def told(sign: Sign, losses: list[float], real: list[float]) -> bool | None:
        shares = np.array(losses) / real
        if (shares > 1).any():
            return True
        return before.get(sign) if (shares < 0.45).all() else None

    disc, fovea = view.places
    elsewhere = [lost(disc, 0.2 * view.span), lost(MIDDLE, 0.12), lost(MIDDLE, 1)]
    return {
        Sign.MACULA_HIDDEN: told(Sign.MACULA_HIDDEN, [lost(fovea, 0.35 * view.span)], [0.4]),
        Sign.OBSCURED: told(Sign.OBSCURED, elsewhere, [0.7, 0.6, 0.36]),
        Sign.UNCLEAR: before[Sign.UNCLEAR] if elsewhere[-1] < 0.25 else None,
    }


def _finished(view: View, truth: Truth, random: Random, spoilt: Plane | None = None) -> Example:
    if random.random() < 0.5:  # grain comes after the optics, so a smear has it too
        view.canvas = view.canvas + cv2.merge([clouds(random, SIZE) * spread(random, 0.2, 1.8)] * 3)
    pixels = gate_input(as_pixels(shaded(view.canvas, view.lit)))
    return Example(pixels, view.places, truth, None if spoilt is None else spoilt * view.lit)

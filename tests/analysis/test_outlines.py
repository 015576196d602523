import pytest
from drawn import DISC, circle, lesion, outlined
from helpers import analysis

from fundusdesk.analysis.outlines import Corrections, Outlines
from fundusdesk.analysis.results import LesionKind, Point
from fundusdesk.reports.outline_wording import disc_text, lesion_text, lesions_text, quadrants_text

BLEEDS = [lesion("haemorrhage", *at) for at in [(0.3, 0.3), (0.35, 0.4), (0.6, 0.3), (0.6, 0.7)]]
EXUDATES = [lesion("hard_exudate", 0.5, 0.7), lesion("hard_exudate", 0.45, 0.5)]


def measured(*lesions, corrections=None, eye="", **layout):
    return Outlines.of(outlined(analysis(), *lesions, **layout), corrections or Corrections(), eye)


def test_what_was_not_measured_is_not_zero():
    unseen = Outlines.of(analysis())
    assert (unseen.counts, unseen.cup_to_disc, unseen.disc_width) == (None, None, None)
    assert (lesions_text(unseen), disc_text(unseen)) == ("", "")
    assert measured().counts == dict.fromkeys(LesionKind, 0)


def test_a_clinician_s_words():
    outlines = measured(*EXUDATES, *BLEEDS, lesion("microaneurysm", 0.2, 0.6, 0.002))
    assert outlines.exudate_distances == pytest.approx([0.4, 1.9], abs=0.01)
    assert lesions_text(outlines) == (
        "4 haemorrhages in 3 quadrants; 1 microaneurysm; "
        "2 hard exudates, the nearest 0.4 disc widths from the fovea."
    )
    assert lesions_text(measured(BLEEDS[0], lesion("hard_exudate", 0.5, 0.5))) == (
        "1 haemorrhage in the superotemporal quadrant; 1 hard exudate, at the fovea."
    )
    assert lesion_text(outlines, BLEEDS[3]) == (
        "Haemorrhage, inferonasal, 2.1 disc widths from the fovea"
    )


@pytest.mark.parametrize(
    ("layout", "named"),
    [
        ({}, "2 superotemporal, 1 superonasal, 1 inferonasal"),
        ({"eye": "L"}, "2 superotemporal, 1 superonasal, 1 inferonasal"),
        ({"disc": Point(0.25, 0.5)}, "1 superotemporal, 2 superonasal, 1 inferotemporal"),
        ({"disc": None, "eye": "L"}, "1 superotemporal, 2 superonasal, 1 inferotemporal"),
        ({"disc": None}, ""),
        ({"fovea": None}, ""),
    ],
)
def test_the_nasal_side_is_the_disc_s(layout, named):
    assert quadrants_text(measured(*BLEEDS, **layout), LesionKind.HAEMORRHAGE) == named


def test_an_unsure_disc_is_no_yardstick():
    far = Point(0.8, 0.5)
    assert measured(disc=far).disc_width == pytest.approx(0.1)
    assert measured(disc=far, ratio=None).disc_width == pytest.approx(0.12)
    assert lesions_text(measured(*EXUDATES, disc=None)) == "2 hard exudates."


def test_corrections_change_the_measures():
    corrections = Corrections((1,), circle(*DISC, 0.05), circle(*DISC, 0.035))
    assert "unsure" in disc_text(measured(ratio=None))
    outlines = measured(*EXUDATES, ratio=None, corrections=corrections)
    assert lesions_text(outlines) == "1 hard exudate, 1.9 disc widths from the fovea."
    assert disc_text(outlines) == "Vertical cup-to-disc ratio 0.70, as corrected by a grader."

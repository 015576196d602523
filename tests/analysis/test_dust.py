import math

import cv2
import numpy as np
import pytest
from PIL import Image

from fundusdesk.analysis.batch import screen_files
from fundusdesk.analysis.dust import DustMemory, camera_of, remove_dust
from fundusdesk.checks import specimens
from fundusdesk.imaging.field import crop_field
from fundusdesk.imaging.files import ImageFile
from fundusdesk.imaging.picture import Picture
from fundusdesk.imaging.shading import shading_of
from fundusdesk.reports.wording import reason_text

SIDE, MARGIN = 600, 100
SPECKS = [(300, 200), (480, 260), (420, 420), (250, 380), (380, 130), (540, 380)]
RETINA = specimens.retina(SIDE)


def frame(number, specks=SPECKS, degrees=None):
    """Turned, so that it passes for another eye. The field wanders a little, as a camera's does."""
    turn = cv2.getRotationMatrix2D((SIDE / 2,) * 2, 47 * number if degrees is None else degrees, 1)
    turn[:, 2] += MARGIN + number % 3, number % 2
    return dusty(cv2.warpAffine(RETINA, turn, (SIDE + 2 * MARGIN, SIDE)), specks)


def dusty(pixels, specks, depth=0.25):
    shadow = np.zeros(pixels.shape[:2], np.float32)
    for place in specks:
        cv2.circle(shadow, place, 3, depth, -1)
    return (pixels * (1 - cv2.GaussianBlur(shadow, (0, 0), 1))[..., None]).astype(np.uint8)


def field_of(pixels):
    return crop_field(Picture(pixels), 448)


def taught(frames, patient=str, memory=None):
    memory = memory or DustMemory()
    for number, field in enumerate(map(field_of, frames)):
        memory.learn(camera_of(field), shading_of(field), patient(number))
    return memory


def found(memory, pixels):
    field = field_of(pixels)
    return memory.map_of(camera_of(field)).find_in(shading_of(field))


def gap(one, other):
    return np.abs(one.pixels.astype(int) - other.pixels).max()


@pytest.fixture(scope="module")
def memory():
    return taught(map(frame, range(20)))


def test_specks_are_found_where_they_are_and_divided_out(memory):
    dust = found(memory, shot := frame(30))
    places = sorted((spot.x * shot.shape[1], spot.y * shot.shape[1]) for spot in dust.spots)
    assert np.array(places) == pytest.approx(np.array(sorted(SPECKS)), abs=2.5)
    clean = field_of(frame(30, []))
    assert gap(field_of(shot), clean) > 40
    assert gap(remove_dust(field_of(shot), dust), clean) < 20


def test_a_lesion_stays_even_under_a_speck(memory):
    lesions = [SPECKS[0], (350, 330)]
    shot = dusty(frame(30), lesions, depth=0.7)
    cleaned, healthy = remove_dust(field_of(shot), found(memory, shot)), field_of(frame(30, []))
    square, width = healthy.square, shot.shape[1]
    for x, y in lesions:
        column, row = (
            round((place / width - edge) / square.width * 448)
            for place, edge in ((x, square.left), (y, square.top))
        )
        assert cleaned.pixels[row, column, 0] < 0.6 * healthy.pixels[row, column, 0]


def test_a_clean_camera_has_no_map():
    assert not taught(frame(n, []) for n in range(24)).map_of("800×600").specks


def test_one_patients_shots_teach_nothing():
    assert not found(taught(map(frame, range(20)), lambda _: "one patient"), frame(30))


def test_nor_does_one_eye_shot_again_and_again_under_any_name():
    shots = [frame(number, degrees=number / 10) for number in range(20)]
    assert not found(taught(shots), shots[0])
    over_days = DustMemory()
    for shot in shots:
        over_days = DustMemory(taught([shot], memory=over_days).to_bytes())
    assert not found(over_days, shots[0])


def test_nothing_is_removed_once_the_camera_is_clean_and_the_map_soon_goes(memory):
    assert not found(memory, frame(30, []))
    for day in range(3):  # the sample passes for only so many eyes in one day
        clean = (frame(n, [], degrees=22.5 * n + 7.5 * day) for n in range(16))
        memory = taught(clean, memory=DustMemory(memory.to_bytes()))
    left = [(800 * s.spot.x, 800 * s.spot.y) for s in memory.map_of("800×600").specks]
    assert all(math.dist(place, speck) > 8 for place in left for speck in SPECKS)


def test_it_is_learned_over_days():
    stored = {}
    for day in range(4):
        frames = map(frame, range(4 * day, 4 * day + 4))
        stored = taught(frames, memory=DustMemory(stored)).to_bytes()
    assert len(found(DustMemory(stored), frame(30)).spots) == len(SPECKS)


def test_a_batch_is_cleaned_from_its_first_photograph_and_says_so(screener, tmp_path):
    files = [ImageFile(tmp_path / f"{number}.bmp", tmp_path) for number in range(16)]
    for number, file in enumerate(files):
        Image.fromarray(frame(number)).save(file.path)
    first = next(screen_files(screener, files)).analysis
    assert len(first.dust.spots) == len(SPECKS)
    assert "dust was taken out" in reason_text(first.verdict)
    as_taken = screener.screen(field_of(frame(0))).probabilities["dr"]
    assert first.probabilities["dr"] < as_taken / 2
    assert screener.screen(field_of(frame(0)), first.dust).probabilities == first.probabilities

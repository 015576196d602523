import numpy as np
from helpers import encoded, screened

from fundusdesk.analysis.outlines import Outlines
from fundusdesk.analysis.results import Dust, Spot
from fundusdesk.checks.specimens import retina
from fundusdesk.imaging.field import load_field
from fundusdesk.imaging.identity import as_rows, fingerprint, mirrored, same_photograph
from fundusdesk.imaging.overlay import draw_overlay, heat_layers
from fundusdesk.imaging.reading import decode, resize
from fundusdesk.reports.layers import layers_of
from fundusdesk.reports.overlays import overlay_of
from fundusdesk.reports.wording import reason_text


def test_heat_lies_on_the_lesions_after_mapping_back_through_the_crop(screener, healthy, diseased):
    pixels = retina(900, degrees=12)
    pixels[500:680, 250:430] = diseased[500:680, 250:430]
    frame = np.pad(pixels, ((20, 80), (100, 0), (0, 0)))
    overlay = draw_overlay(frame, heat_layers(screened(screener, frame).heat["referable"]))
    change = np.abs(overlay.astype(int) - frame).sum(axis=2)
    row, column = np.unravel_index(change.argmax(), change.shape)
    assert 490 < row < 730
    assert 320 < column < 560


def test_a_healthy_eye_stays_clear(screener, healthy):
    for heat in screened(screener, healthy).heat.values():
        assert np.abs(draw_overlay(healthy, heat_layers(heat)).astype(int) - healthy).mean() < 0.5


def test_an_overlay_shows_the_whole_frame_and_is_never_screened(screener, diseased):
    frame = np.pad(diseased, ((0, 0), (450, 450), (0, 0)))
    analysis = screened(screener, frame)
    content = overlay_of(analysis, Outlines.of(analysis), frame)
    assert decode(content).pixels.shape == (512, 1024, 3)
    assert "overlay" in reason_text(screened(screener, content).verdict)


def test_dust_is_marked_and_stays_in_view(healthy):
    dust = Dust(digest="", camera="", spots=(Spot(0.3, 0.6, 0.01), Spot(1.2, 0.5, 0.01)))
    changed = (draw_overlay(healthy, layers_of(None, dust=dust)) != healthy).any(axis=2)
    assert np.allclose(np.argwhere(changed).mean(axis=0), (540, 270), atol=2)
    assert not changed[535:545, 265:275].any()


def test_fingerprints_match_copies_and_nothing_else(healthy):
    def of(pixels, **options):
        return as_rows([fingerprint(load_field(encoded(pixels, **options), 448))])

    original = of(healthy)
    assert same_photograph(original, of(resize(healthy, 224, 224), quality=70))
    assert same_photograph(original, of(resize(healthy, 500, 700)))
    assert same_photograph(mirrored(original), of(healthy[:, ::-1]))
    assert not same_photograph(original, of(healthy[:, ::-1]))
    assert not same_photograph(original, of(retina(900, degrees=15)))

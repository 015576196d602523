import numpy as np
import pytest

from fundusdesk.analysis.gate_network import SIZE, Sign
from fundusdesk.checks import specimens
from fundusdesk.imaging.reading import encode_jpeg
from fundusdesk.progress import finish
from fundusdesk_trainer.bundle.quality import cameras
from fundusdesk_trainer.bundle.quality.build import Effort, build_quality_gate
from fundusdesk_trainer.bundle.quality.examples import make_example
from fundusdesk_trainer.bundle.quality.photographs import MARKED, SIDE, Photograph

PLACES = np.array([[0.16, 0.455], [0.5, 0.495]], np.float32)
TOY = Effort(steps=(1, 1), each=2, pretrained=False)


@pytest.fixture
def data(tmp_path):
    splits = ("train", "val", "test")
    tables = {
        "pool": ["source,split,gradable", *(f"a,{s},{good}" for s in splits for good in "01")],
        "outside": ["source,gradable", "c,1"],
        MARKED: [
            "source,split,disc_x,disc_y,fovea_x,fovea_y",
            *(f"b,{split},{','.join(map(str, PLACES.ravel()))}" for split in splits),
        ],
    }
    for name, (header, *rows) in tables.items():
        (folder := tmp_path / "data" / name).mkdir(parents=True)
        (folder / "eye.jpg").write_bytes(encode_jpeg(specimens.retina(400)))
        lines = [f"image,{header}", *(f"eye.jpg,{row}" for row in rows)]
        (folder / "labels.csv").write_text("\n".join(lines))
    return tmp_path / "data"


def test_a_stopped_build_goes_on_from_its_last_round_and_measures_the_gate(data, tmp_path):
    def build():
        return build_quality_gate(data, tmp_path / "runs", tmp_path / "out", "cpu", TOY)

    stopped = build()
    next(event for event in stopped if "round 2" in str(event))
    stopped.close()
    assert not (tmp_path / "out").exists()

    events = []
    card = finish(build(), events.append).card
    assert [str(e) for e in events if "round" in str(e)] == [
        "Training the quality gate, round 2 of 2: 0 of 1"
    ]
    assert sorted(path.suffix for path in (tmp_path / "out").iterdir()) == [".onnx", ".safetensors"]
    assert [output.name for output in card.outputs if output.threshold] == list(Sign)
    assert {source.name: source.photographs for source in card.data} == {"a": 2, "b": 1}
    measured = {(figure.name, figure.data.partition(":")[0]) for figure in card.figures}
    assert measured >= {
        ("Good photographs turned away", "outside/c"),
        ("Poor photographs turned away", "pool, test"),
        ("Fovea found within half a disc", "landmarks, test"),
    }


@pytest.mark.parametrize("make_view", [cameras.usual_view, cameras.widefield_view])
def test_a_landmark_moves_with_the_picture(make_view):
    pixels, random = specimens.retina(SIDE) // 4, np.random.default_rng(0)
    x, y = (PLACES[1] * SIDE).astype(int)
    pixels[y - 6 : y + 6, x - 6 : x + 6] = 255
    for _ in range(30):
        view = make_view(Photograph("a", pixels, PLACES, True, False), random)
        row, column = np.unravel_index(view.canvas[..., 1].argmax(), (SIZE, SIZE))
        assert np.array([column, row]) / SIZE == pytest.approx(view.places[1], abs=0.05)


@pytest.mark.parametrize("sign", [sign for sign in Sign if sign is not Sign.OBSCURED])
def test_each_sign_is_drawn_and_told(sign):
    photograph = Photograph("a", specimens.retina(SIDE), PLACES, True, False)
    random = np.random.default_rng(0)
    examples = [make_example(photograph, sign, random) for _ in range(20)]
    assert {example.pixels.shape for example in examples} == {(SIZE, SIZE, 3)}
    assert sum(bool(example.truth.get(sign)) for example in examples) >= 8


def test_an_unrated_photograph_teaches_only_that_it_is_a_retina():
    photograph = Photograph("a", specimens.retina(SIDE), PLACES * np.nan, None, False)
    truth = make_example(photograph, None, np.random.default_rng(0)).truth
    assert truth[Sign.FOREIGN] is False
    assert [truth.get(sign) for sign in (Sign.UNCLEAR, Sign.MACULA_HIDDEN)] == [None, None]

"""Every output of every bundled classifier, held to stored values.

After changing a model on purpose, store them anew: `python tests/models/test_stored_outputs.py`.
"""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from scipy.special import logit

from fundusdesk.checks.specimens import retina, with_lesions
from fundusdesk.models.card import GRADABLE, RIGHT_EYE
from fundusdesk.models.catalogue import BUNDLED_MODELS, find_model
from fundusdesk.models.probabilities import calibrated_logits
from fundusdesk.models.runners.devices import open_runner
from fundusdesk.models.runners.encoders import encoders_of

STORED = Path(__file__).with_name("stored_outputs.json")
TOLERANCE = 0.05  # of a logit, which tells a rare finding from one that is switched off


def painted(pixels, colour, *spots):
    """Spots are (x, y, radius), in sides of the picture."""
    side, mask = len(pixels), np.zeros(pixels.shape[:2], np.float32)
    for x, y, radius in (np.array(spots) * side).astype(int).tolist():
        cv2.circle(mask, (x, y), radius, 1, -1)
    mask = cv2.GaussianBlur(mask, (0, 0), side / 250)[..., None] * (pixels[..., :1] > 20)
    return (pixels * (1 - mask) + np.array(colour) * mask).astype(np.uint8)


def specimens(side):
    eye, random = retina(side), np.random.default_rng(0)
    drusen = [(*place, 0.007) for place in random.normal(0.5, 0.06, (40, 2))]
    return {
        "left eye": eye,
        "right eye": eye[:, ::-1].copy(),
        "lesions": with_lesions(eye),
        "bleeding": painted(with_lesions(eye, 1), (90, 15, 10), (0.5, 0.7, 0.1), (0.4, 0.3, 0.05)),
        "drusen": painted(eye, (250, 200, 110), *drusen),
        "pale disc": painted(eye, (255, 240, 205), (0.16, 0.46, 0.06)),
        "grey fold": painted(eye, (150, 140, 110), (0.85, 0.15, 0.4)),
        "blurred": cv2.GaussianBlur(eye, (0, 0), side / 50),
    }


def features(source):
    run = open_runner(source, "cpu", print)
    return [run(p).mean(axis=(1, 2)) for p in specimens(source.preprocessing.size).values()]


def outputs_of(name):
    model = find_model(name)
    with torch.no_grad():
        raw = model.head()(torch.tensor(np.hstack([*map(features, encoders_of(model))])))
    logits = calibrated_logits(model.card, raw.numpy()).round(3)
    return {
        output.name: {
            "card": output.model_dump(exclude={"name", "scale", "shift"}),
            **dict(zip(specimens(64), column.tolist(), strict=True)),
        }
        for output, column in zip(model.card.outputs, logits.T, strict=True)
    }


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_every_output_gives_its_stored_values(name):
    stored, outputs = json.loads(STORED.read_bytes())[name], outputs_of(name)
    assert list(outputs) == list(stored)
    for output, values in outputs.items():
        assert values.pop("card") == stored[output].pop("card"), output
        assert values == pytest.approx(stored[output], abs=TOLERANCE), output


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_the_stored_values_are_not_a_broken_models(name):
    stored = json.loads(STORED.read_bytes())[name]
    for output, values in stored.items():
        logits = [values[specimen] for specimen in specimens(64)]
        assert max(logits) - min(logits) > 10 * TOLERANCE, f"{output} does not respond"
        assert max(logits) > -15, f"{output} is switched off"
        threshold = values["card"]["threshold"]
        assert threshold is None or 0 < threshold < 1, output
    assert stored[RIGHT_EYE]["left eye"] < 0 < stored[RIGHT_EYE]["right eye"]
    referable = stored["referable"]
    assert referable["left eye"] < logit(referable["card"]["threshold"]) < referable["lesions"]
    assert stored[GRADABLE]["blurred"] < stored[GRADABLE]["left eye"]


if __name__ == "__main__":
    everything = {name: outputs_of(name) for name in BUNDLED_MODELS}
    STORED.write_text(json.dumps(everything, indent=1) + "\n")

"""How outcomes and reviews are spelled in the store."""

import json
import zlib
from collections.abc import Mapping
from functools import lru_cache
from operator import attrgetter

import numpy as np
from pydantic import TypeAdapter

from fundusdesk.analysis.outcome import Judge, Outcome
from fundusdesk.analysis.verdict import Verdict
from fundusdesk.clinic.photographs import Review
from fundusdesk.imaging.field import Square
from fundusdesk.imaging.overlay import HeatMap
from fundusdesk.imaging.tags import Tags

_JUDGE = TypeAdapter(Judge)
_REVIEW = TypeAdapter(Review)
_OUTCOME = TypeAdapter(tuple[Verdict, Mapping[str, float], Tags])
_CORNER_AND_SIDES = attrgetter("left", "top", "width", "height")


def judge_text(judge: Judge) -> str:
    return _JUDGE.dump_json(judge).decode()


@lru_cache(maxsize=64)
def judge_from(text: str) -> Judge:
    return _JUDGE.validate_json(text)


def review_text(review: Review) -> str:
    return _REVIEW.dump_json(review).decode()


def review_from(text: str | None) -> Review:
    return _REVIEW.validate_json(text) if text else Review()


def outcome_text(outcome: Outcome) -> str:
    return _OUTCOME.dump_json((outcome.verdict, outcome.probabilities, outcome.tags)).decode()


def outcome_from(text: str, judge: str, fingerprint: bytes = b"", heat: bytes = b"") -> Outcome:
    verdict, probabilities, tags = _OUTCOME.validate_json(text)
    return Outcome(verdict, judge_from(judge), probabilities, heat_from(heat), tags, fingerprint)


def heat_bytes(heat: Mapping[str, HeatMap]) -> bytes:
    """A line of JSON that lays the maps out, then their levels, all deflated."""
    layout = [(name, one.levels.shape, _CORNER_AND_SIDES(one.square)) for name, one in heat.items()]
    levels = b"".join(one.levels.tobytes() for one in heat.values())
    return zlib.compress(json.dumps(layout).encode() + b"\n" + levels, 1)


def heat_from(packed: bytes) -> dict[str, HeatMap]:
    if not packed:
        return {}
    layout, _, levels = zlib.decompress(packed).partition(b"\n")
    heat, offset = {}, 0
    for name, (height, width), square in json.loads(layout):
        own = np.frombuffer(levels, np.uint8, height * width, offset).reshape(height, width)
        heat[name] = HeatMap(own, Square(*square))
        offset += own.size
    return heat

"""How values are spelled in the store: as JSON with named fields."""

from functools import lru_cache

from pydantic import TypeAdapter

from fundusdesk.analysis.outlines import Corrections
from fundusdesk.analysis.results import ModelUsed
from fundusdesk.analysis.verdict import Verdict
from fundusdesk.clinic.evidence import Evidence
from fundusdesk.clinic.follow_up import Closure, Decision
from fundusdesk.clinic.history import State
from fundusdesk.clinic.programme import Programme
from fundusdesk.clinic.reviews import Review
from fundusdesk.imaging.tags import Tags


class Codec[Value]:
    def __init__(self, kind: type[Value], *, sparse: bool = False) -> None:
        """`sparse` leaves defaults out, and so suits only types whose defaults mean "nothing"."""
        self._adapter = TypeAdapter(kind)
        self._sparse = sparse

    def text(self, value: Value) -> str:
        return self._adapter.dump_json(value, exclude_defaults=self._sparse).decode()

    def read(self, text: str) -> Value:
        return self._adapter.validate_json(text)


MODEL = Codec(ModelUsed)
VERDICT = Codec(Verdict)
REVIEW = Codec(Review)
DECISION = Codec(Decision)
CLOSURE = Codec(Closure)
PROGRAMME = Codec(Programme)
CORRECTIONS = Codec(Corrections, sparse=True)
TAGS = Codec(Tags, sparse=True)
EVIDENCE = Codec(Evidence, sparse=True)
STATE = Codec(State, sparse=True)

read_model = lru_cache(maxsize=64)(MODEL.read)
"""Thousands of rows name one model, whose rules are long."""

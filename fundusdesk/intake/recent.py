"""Notice that a photograph is a re-saved copy of a recent one, or its twin in another format."""

import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.identity import (
    FINGERPRINT_BYTES,
    PATTERN_BYTES,
    as_rows,
    differing_bits,
    same_photograph,
)
from fundusdesk.storage.photographs import latest_fingerprints
from fundusdesk.storage.records import Records

_REMEMBERED = 2000
_TWIN_BITS = 30  # one shot in two formats; a retake of the same eye differs in more
_UNRELATED_BITS = 200  # far more than any copy differs in
_MOST_ALIKE = 8


class RecentPictures:
    def __init__(self, records: Records) -> None:
        self._ids = np.zeros(_REMEMBERED, np.int64)
        self._fingerprints = np.zeros((_REMEMBERED, FINGERPRINT_BYTES), np.uint8)
        self._patterns = np.zeros((PATTERN_BYTES // 8, _REMEMBERED), np.uint64)
        """The same patterns by columns, in which all are compared far quicker."""
        self._dicom = np.zeros(_REMEMBERED, np.bool_)
        self._added = 0
        for latest in latest_fingerprints(records, _REMEMBERED):
            self.add(*latest)

    def add(self, photograph_id: int, fingerprint: bytes, dicom: bool) -> None:
        if fingerprint:
            slot = self._added % _REMEMBERED
            self._ids[slot], self._dicom[slot] = photograph_id, dicom
            self._fingerprints[slot] = as_rows([fingerprint])[0]
            self._patterns[:, slot] = _pattern(fingerprint)
            self._added += 1

    def find(self, fingerprint: bytes, dicom: bool) -> tuple[list[int], list[int]]:
        """Ids of the same picture, and of those among them that are the same shot in the other
        format."""
        if not fingerprint:
            return [], []
        differences = self._patterns[:, : self._added] ^ _pattern(fingerprint)[:, None]
        near = np.flatnonzero(np.bitwise_count(differences).sum(0, np.uint16) < _UNRELATED_BITS)
        if not len(near):
            return [], []
        own = as_rows([fingerprint])
        same = near[same_photograph(self._fingerprints[near], own)][:_MOST_ALIKE]
        close = differing_bits(self._fingerprints[same], own) <= _TWIN_BITS
        twins = same[close & (self._dicom[same] != dicom)]
        return self._ids[same].tolist(), self._ids[twins].tolist()


def _pattern(fingerprint: bytes) -> NDArray[np.uint64]:
    return np.frombuffer(fingerprint[:PATTERN_BYTES], np.uint64)

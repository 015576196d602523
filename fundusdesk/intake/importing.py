"""Put screened files on record: new ones, and known ones that may have moved or been renamed."""

import os
import time
from dataclasses import replace
from datetime import date
from itertools import count
from pathlib import Path

from fundusdesk.analysis.batch import Screened
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.evidence import Evidence, Seat
from fundusdesk.clinic.history import Action, State
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.whose import Claim, leading_claim, whose
from fundusdesk.imaging.files import ImageFile, stamp_of
from fundusdesk.imaging.identity import content_id
from fundusdesk.imaging.parts import modified_at
from fundusdesk.imaging.tags import Tags
from fundusdesk.intake.filing import exam_for
from fundusdesk.intake.names import NameReader, as_text
from fundusdesk.intake.recent import RecentPictures
from fundusdesk.storage import photographs
from fundusdesk.storage.analyses import save_analysis
from fundusdesk.storage.copies import original_of
from fundusdesk.storage.history import log
from fundusdesk.storage.photographs import Sighting
from fundusdesk.storage.records import Records

_NO_EYE = (Result.ERROR, Result.NOT_FUNDUS)
"""Such files are often equal, as when they are empty or black, without being one shot."""


class Intake:
    """One import: a folder that was opened, or one spell of watching."""

    def __init__(self, records: Records, names: NameReader, who: str = "") -> None:
        self._records, self._names, self._who = records, names, who
        self._recent = RecentPictures(records)
        self._positions = count(1)
        self.import_id = photographs.start_import(records)

    def add(self, screened: Screened, seat: Seat | None = None) -> Photograph:
        """`seat` is who was at the camera when the file appeared."""
        records, path = self._records, screened.file.path
        known_as = screened.content_id or content_id(b"unread " + os.fsencode(path))
        with records.transaction(durable=False):
            if not screened.recalled or not photographs.with_content(records, known_as, 1):
                save_analysis(records, known_as, screened.analysis)
            at_path = photographs.at_path(records, path, known_as)
            known = next((p for p in at_path if p.content_id == known_as), None)
            copies = [] if known else self._with_content(known_as)
            if known := known or _moved_here(copies, path):
                photograph = self._add_again(known, screened)
            else:
                photograph = self._add_new(known_as, screened, copies, seat)
            for earlier in at_path:
                if earlier.id != photograph.id:
                    self._displace(earlier, photograph)
            return photograph

    def patient_of(self, file: ImageFile, tags: Tags, seat: Seat | None = None) -> str:
        """Before the file is screened: text that is equal for one patient's files, or blank."""
        claim = _claim(Evidence(tags, self._names.read(file), seat=seat))
        return claim.person.id if claim else ""

    def _add_new(
        self, known_as: str, screened: Screened, copies: list[Photograph], seat: Seat | None
    ) -> Photograph:
        """`copies` have the same bytes, and are still where they were."""
        records, file, analysis = self._records, screened.file, screened.analysis
        tags, an_eye = analysis.tags, analysis.verdict.result not in _NO_EYE
        copies = copies if an_eye else []
        seat = None if copies else seat  # a shot that is on file was not taken just now
        evidence = Evidence(tags, self._names.read(file), _day_modified(file.path), seat)

        # Of one shot in two formats, the DICOM file's tags speak for both, whichever came first.
        alike, other_format = self._recent.find(analysis.fingerprint, tags.dicom)
        twins = [p for p in records.photographs(other_format) if _may_be(p, evidence)]
        leading = [twin for twin in twins if twin.patient and not tags.dicom]
        if leading:
            evidence = replace(evidence, tags=leading[0].evidence.tags)

        photograph_id = photographs.insert(
            *(records, known_as, evidence),
            exam_id=self._exam(evidence, same_shot=[*copies, *leading]),
            sighting=self._sighting(file.path),
            twin_of=next((p.shot for p in (*copies, *twins)), None),
            like=next(iter([*(p.id for p in copies), *alike]), 0) if an_eye else None,
        )
        (photograph,) = photographs.refresh(records, [photograph_id])
        screened_as = State(reasons=analysis.verdict.reasons)
        log(records, self._who, Action.SCREENED, photograph, after=screened_as)
        self._recent.add(photograph_id, analysis.fingerprint, tags.dicom)
        if tags.dicom and photograph.patient:
            for twin in twins:
                self._refile(twin, replace(twin.evidence, tags=tags), beside=photograph)
        return photograph

    def _add_again(self, known: Photograph, screened: Screened) -> Photograph:
        file = screened.file
        evidence = known.evidence.seen_again(
            self._names.read(file), as_text(file.path), moved=file.path != known.path
        )
        if known.verdict.result is Result.ERROR:  # it has been tried again, and may now have tags
            evidence = replace(evidence, tags=screened.analysis.tags)
        photographs.note_sighting(self._records, known.id, self._sighting(file.path))
        if evidence == known.evidence and known.patient and screened.recalled:
            return replace(known, path=file.path)
        return self._refile(known, evidence)

    def _refile(
        self, known: Photograph, evidence: Evidence, beside: Photograph | None = None
    ) -> Photograph:
        """It leaves its exam only if the evidence now gives another id or another day."""
        old, new = known.claim, _claim(evidence)
        unchanged = old and new and (old.person.id, old.day) == (new.person.id, new.day)
        stays = known.exam_id and unchanged and (evidence.word or not beside)
        exam_id = known.exam_id if stays else self._exam(evidence, [beside] if beside else [])
        photographs.save_filing(self._records, known.id, evidence, exam_id)
        (refiled,) = photographs.refresh(self._records, [known.id], [known.exam_id])
        if (exam_id, refiled.labelled_eye) != (known.exam_id, known.labelled_eye):
            states = map(State.filing_of, (known, refiled))
            log(self._records, self._who, Action.REFILED, refiled, *states)
        return refiled

    def _exam(self, evidence: Evidence, same_shot: list[Photograph]) -> int | None:
        claim = _claim(evidence)
        if claim is None:
            return None
        for other in same_shot:
            if other.person and other.person.id == claim.person.id:
                return other.exam_id
        return exam_for(self._records, claim, self.import_id)

    def _displace(self, earlier: Photograph, newer: Photograph) -> None:
        """Cameras reuse names, so a new file at an old path is usually just the next patient's."""
        records, same_exam = self._records, earlier.exam_id == newer.exam_id
        by_path_alone = earlier.rests_on_name or not earlier.patient
        if earlier.verdict.result is Result.ERROR and (same_exam or by_path_alone):
            photographs.delete(records, [earlier.id])  # it was half copied, or locked
            return
        photographs.note_displaced(records, earlier)
        same_visit = same_exam or earlier.evidence.name.patient
        same_eye = {earlier.eye, newer.eye} != {"R", "L"}
        same_patient = newer.patient and newer.patient.is_same(earlier.patient)
        resaved = (earlier.picture, earlier.verdict.result) == (newer.picture, newer.verdict.result)
        if earlier.judged and same_patient and same_visit and same_eye and not resaved:
            evidence = replace(earlier.evidence, replaced=True)
            photographs.save_filing(records, earlier.id, evidence, earlier.exam_id)
            photographs.refresh(records, [earlier.id])
            log(records, self._who, Action.REPLACED, earlier)

    def _sighting(self, path: Path) -> Sighting:
        return Sighting(path, stamp_of(path), self.import_id, next(self._positions))

    def _with_content(self, known_as: str) -> list[Photograph]:
        return list(self._records.photographs(photographs.with_content(self._records, known_as)))


def _claim(evidence: Evidence) -> Claim | None:
    return leading_claim(whose(evidence))


def _moved_here(copies: list[Photograph], path: Path) -> Photograph | None:
    """The record of these bytes whose file is no longer where it was. The same name comes first."""
    for copy in sorted(copies, key=lambda copy: copy.path.name != path.name):
        may_be = copy.path.name == path.name or copy.analysis.verdict.result not in _NO_EYE
        if may_be and not original_of(copy):
            return copy
    return None


def _may_be(photograph: Photograph, evidence: Evidence) -> bool:
    """Nothing says that they are two patients', or two eyes."""
    claim = _claim(evidence)
    two_patients = claim and photograph.person and claim.person.id != photograph.person.id
    return not two_patients and {evidence.eye, photograph.labelled_eye} != {"R", "L"}


def _day_modified(path: Path) -> str:
    try:
        return date.fromtimestamp(modified_at(path) or time.time()).isoformat()
    except (OSError, OverflowError, ValueError):
        return date.today().isoformat()

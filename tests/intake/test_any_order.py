"""A clinic's day in any order, against the truth of who was photographed."""

import os
import shutil
import time
from dataclasses import dataclass
from datetime import date
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

from helpers import all_exams, all_photographs, analysis, write
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from fundusdesk.analysis.batch import Screened
from fundusdesk.analysis.reasons import Fault
from fundusdesk.analysis.results import Analysis
from fundusdesk.clinic.patients import Person
from fundusdesk.imaging.files import list_images
from fundusdesk.imaging.identity import content_id
from fundusdesk.imaging.tags import Tags
from fundusdesk.intake import watching
from fundusdesk.intake.importing import Intake
from fundusdesk.intake.names import NameReader
from fundusdesk.intake.seating import Chair
from fundusdesk.services import edits
from fundusdesk.storage.listing import Query, list_ids
from fundusdesk.storage.store import Store

KINDS = {"healthy": {}, "poor": {"faults": [Fault.TOO_DARK]}, "sick": {"referable": 0.9}}
IDS, EYES = st.sampled_from("12"), st.sampled_from("RL")
SITES = st.sampled_from(["watched", "card"])
PICK = st.integers(0, 20)


@dataclass(frozen=True)
class Shot:
    person: Person
    eye: str
    kind: str
    analysis: Analysis


class Clinic(RuleBasedStateMachine):
    """Both sites number their patients 1 and 2, and the card starts again whenever it is emptied.
    A file is labelled truly or not at all when it is made; once filed, it may be mislabelled."""

    def __init__(self):
        super().__init__()
        self.root = Path(mkdtemp()).resolve()
        for site in ("watched", "card"):
            (self.root / site).mkdir()
        self.store, self.chair = Store(None), Chair()
        self.shots, self.numbers, self.cards = {}, count(), 0
        self.away = False
        self.referred = {}  # a photograph's exams, since someone last said whose it is
        self.intake = Intake(self.store, NameReader({}))
        self.watch = watching.watch_folder(self.root / "watched", self.chair)
        self.patches = patch.multiple(watching, POLL_SECONDS=0, _is_whole=lambda path: True)
        self.patches.start()
        self.let_the_watch_look()

    def teardown(self):
        self.patches.stop()
        self.watch.close()
        self.store.close()
        shutil.rmtree(self.root)

    def person(self, site, its_id):
        return Person(its_id, f"{site}{self.cards if site == 'card' else ''}, p{its_id}")

    def folder(self, site):
        return self.root / ("share" if site == "watched" and self.away else site)

    def file(self, intake, file, seat=None):
        known_as = content_id(file.path.read_bytes())
        intake.add(Screened(file, known_as, self.shots[known_as].analysis), seat)

    def let_the_watch_look(self):
        for _ in range(3):
            for new in iter(lambda: next(self.watch), None):
                if isinstance(new, watching.NewFile):
                    self.file(self.intake, new.file, new.seat)

    def filed_files(self):
        known = {p.content_id for p in all_photographs(self.store) if p.patient}
        paths = sorted(self.root.glob("[wc]*/*"))
        return [path for path in paths if content_id(path.read_bytes()) in known]

    @rule(
        site=SITES,
        its_id=IDS,
        eyes=st.sampled_from(["R", "L", "RL"]),
        kind=st.sampled_from(["healthy", *KINDS]),
        label=st.sampled_from(["name", "reused name", "tags", "none"]),
    )
    def photograph(self, site, its_id, eyes, kind, label):
        person, sitting = self.person(site, its_id), self.chair.sitting
        if label == "none" and site == "watched" and not self.away and sitting:
            person = sitting.person  # nothing could tell if it were anyone else
        for eye in eyes:
            number, today = next(self.numbers), date.today().isoformat()
            tags = Tags(person.id, person.name, eye=eye, taken=today, dicom=True)
            its = analysis(tags=tags if label == "tags" else None, **KINDS[kind])
            names = {"name": f"{its_id}_{eye}_{number}", "reused name": f"{its_id}_{eye}"}
            path = self.folder(site) / f"{names.get(label, f'IMG_0001_{eye}')}.jpg"
            write(path, content := b"shot %d" % number + b" " * number)
            self.shots[content_id(content)] = Shot(person, eye, kind, its)
            if path.parent.name == "share":
                os.utime(path, (time.time() - 60,) * 2)
        self.let_the_watch_look()

    @rule(its_id=IDS | st.none())
    def seat(self, its_id):
        self.chair.seat(its_id and self.person("watched", its_id))

    @rule(site=SITES)
    def open_folder(self, site):
        intake = Intake(self.store, NameReader({}))
        for file in list_images([self.root / site]).images:
            self.file(intake, file)

    @precondition(lambda self: self.filed_files())
    @rule(pick=PICK, site=SITES, its_id=IDS | st.none(), copy=st.booleans())
    def rename_or_move(self, pick, site, its_id, copy):
        paths = self.filed_files()
        path = paths[pick % len(paths)]
        eye = self.shots[content_id(path.read_bytes())].eye
        name = f"{its_id or 'some'}_{eye}_{next(self.numbers)}.jpg"
        (shutil.copy2 if copy else shutil.move)(path, self.folder(site) / name)
        self.let_the_watch_look()

    @rule()
    def empty_the_card(self):
        self.cards += 1
        for path in (self.root / "card").iterdir():
            path.unlink()

    @rule()
    def share_goes_or_returns(self):
        watched, share = self.root / "watched", self.root / "share"
        if self.away:
            watched.rmdir()
            share.rename(watched)
        else:
            watched.rename(share)
            watched.mkdir()
        self.away = not self.away
        self.let_the_watch_look()

    @rule(pick=PICK)
    def settle_truly(self, pick):
        if ids := list_ids(self.store, Query(tray=True)):
            photograph = self.store.photograph(ids[pick % len(ids)])
            for same in all_photographs(self.store):
                if same.content_id == photograph.content_id:
                    self.referred.pop(same.id, None)
            edits.assign(
                self.store, [photograph], self.shots[photograph.content_id].person, "nurse"
            )

    @invariant()
    def an_exam_without_a_flag_is_true(self):
        for exam in all_exams(self.store):
            shots = [self.shots[photograph.content_id] for photograph in exam.photographs]
            for photograph, shot in zip(exam.photographs, shots, strict=True):
                if shot.kind == "sick":
                    assert exam.result == "refer"
                    self.referred.setdefault(photograph.id, set()).add(exam.id)
            if exam.flags:
                continue
            (person,) = {shot.person for shot in shots}
            assert exam.person.id == person.id
            assert exam.person.name in ("", person.name)
            if exam.result == "routine":
                assert {shot.eye for shot in shots if shot.kind == "healthy"} == {"R", "L"}
                for moved in self.store.photographs(list(self.referred)):
                    theirs = self.shots[moved.content_id].person == person
                    assert not (theirs and exam.id in self.referred[moved.id])

    @invariant()
    def nothing_is_out_of_sight_and_lists_are_up_to_date(self):
        tray, exams = list_ids(self.store, Query(tray=True)), all_exams(self.store)
        filed = {p.id for exam in exams for p in exam.photographs if not p.in_doubt}
        assert sorted([*tray, *filed]) == sorted(p.id for p in all_photographs(self.store))
        assert self.store.database.column("SELECT result FROM exams") == [e.result for e in exams]
        assert all(exam.photographs for exam in exams)


TestClinic = Clinic.TestCase
TestClinic.settings = settings(
    max_examples=40, stateful_step_count=25, phases=[Phase.generate], report_multiple_bugs=False
)

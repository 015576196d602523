"""All that is known of whose a photograph is. It is stored, so that a correction can be noticed."""

from dataclasses import dataclass, field, replace
from typing import Self

from fundusdesk.clinic.patients import Person
from fundusdesk.imaging.tags import Tags


@dataclass(frozen=True, slots=True)
class NameReading:
    """What a file's path says. Blank means nothing."""

    patient: str = ""
    eye: str = ""
    day: str = ""
    place: str = ""
    """A digest of the folder within which that id is one person's."""
    ruled: str = ""
    """The end of the path, if a rule that someone chose has read it. Blank for a guess."""


@dataclass(frozen=True, slots=True)
class Seat:
    """Who sat at the camera when the file appeared."""

    person: Person
    day: str
    record: int | None = None
    """The patient's record, if the nurse picked one."""


@dataclass(frozen=True, slots=True)
class Word:
    """Whose someone said that the photograph is."""

    person: Person | None
    day: str


@dataclass(frozen=True, slots=True)
class Evidence:
    tags: Tags = field(default_factory=Tags)
    """The file's own, or those of its DICOM twin."""
    name: NameReading = NameReading()
    modified: str = ""
    """The day of the file's last change, when it was first seen."""
    seat: Seat | None = None
    word: Word | None = None
    eye_word: str | None = None
    former_id: str | None = None
    """What the name said before the file was renamed to say otherwise, until that is settled."""
    first_place: str = ""
    """Where it lay before it was first moved."""
    replaced: bool = False
    """Another shot of this patient was saved over the file, and that is not yet settled."""

    @property
    def eye(self) -> str:
        return (self.tags.eye or self.name.eye) if self.eye_word is None else self.eye_word

    @property
    def day(self) -> str:
        """By the file alone. A camera's clock is less to be trusted than a date in a name."""
        own, named = self.tags.taken, self.name.day
        return ((own or named) if self.tags.dicom else (named or own)) or self.modified

    @property
    def place(self) -> str:
        """A file that was moved is not of a kind with those that bear its id in the new folder.
        One that was renamed to their id is meant to be, and that is flagged."""
        place = self.name.place
        moved_in = self.first_place not in ("", place) and self.former_id is None
        return f"{self.first_place} to {place}" if moved_in else place

    def settled(self, word: Word) -> Self:
        return replace(self, word=word, former_id=None, replaced=False)

    def seen_again(self, name: NameReading, path: str, *, moved: bool) -> Self:
        """The file has been found at `path`, which reads as `name`."""
        old, found = self.name, replace(self, replaced=False)
        still_ruled = old.ruled and path.endswith(f"/{old.ruled}")
        if not name.ruled and (still_ruled or (old.patient and not moved)):
            # Opening a folder without its rule must not undo the rule.
            kept = replace(old, eye=name.eye or old.eye, place="" if moved else old.place)
            return replace(found, name=kept)
        if not moved:  # so any change comes from a corrected rule
            if name.patient != old.patient:
                found = replace(found, former_id=None, first_place="")
            return replace(found, name=replace(name, day=name.day or old.day))
        former_id = old.patient if self.former_id is None else self.former_id
        claimed = self.word and not self.word.person and name.patient not in ("", old.patient)
        return replace(
            found,
            name=replace(name, day=name.day or old.day),
            word=None if claimed else self.word,
            eye_word=None if {name.eye, old.eye} == {"R", "L"} else self.eye_word,
            former_id=None if former_id == name.patient else former_id,
            first_place=self.first_place or old.place,
        )

"""Read a file's path by the rule of its folder, as evidence of whose it is."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from fundusdesk.clinic.evidence import NameReading
from fundusdesk.imaging.files import ImageFile
from fundusdesk.imaging.identity import content_id
from fundusdesk.intake.naming import NamingRule, visit_folder

FolderRules = Mapping[Path, str]
"""As `UserSettings.naming` holds them. A rule covers its folder and all that is in it."""

_IN_FLIGHT = 512
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class NameReader:
    def __init__(self, remembered: FolderRules, chosen: NamingRule | None = None) -> None:
        """`chosen` is for all files, whatever is remembered of their folders."""
        self._chosen = chosen
        self._rules = {Path(f).resolve(): NamingRule.parse(rule) for f, rule in remembered.items()}
        self.read = lru_cache(_IN_FLIGHT)(self._read)
        """A name is read before its file is screened, and again when it is filed."""

    def _read(self, file: ImageFile) -> NameReading:
        path = file.path
        ruled = (self._chosen, file.root) if self._chosen else self.rule_over(path.parent)
        rule, root = ruled or (NamingRule(), file.root)
        named = rule.read(path, root)
        place = content_id(os.fsencode(_place(path, root, rule)))
        end = as_text(path.relative_to(root)) if ruled else ""
        return NameReading(as_text(named.patient), named.eye, named.taken, place, end)

    def rule_over(self, folder: Path) -> tuple[NamingRule, Path] | None:
        """The nearest remembered rule, and its folder."""
        above = (folder, *folder.parents) if self._rules else ()
        return next(((self._rules[one], one) for one in above if one in self._rules), None)


def rule_of(remembered: FolderRules, folder: Path) -> NamingRule:
    ruled = NameReader(remembered).rule_over(folder.resolve())
    return ruled[0] if ruled else NamingRule()


def remember_rule(
    remembered: FolderRules, folders: Iterable[Path], rule: NamingRule
) -> dict[Path, str]:
    """It replaces the rules of these folders, and of the folders in them."""
    given = [folder.resolve() for folder in folders]
    others = {
        folder: its
        for folder, its in remembered.items()
        if not any(map(folder.resolve().is_relative_to, given))
    }
    return others | dict.fromkeys(given, str(rule))


def as_text(name: str | Path) -> str:
    """Bytes that are not Unicode are taken as Latin-1, as old cameras and shares write them."""
    text = name.as_posix() if isinstance(name, Path) else name
    return _STRAY_BYTE.sub(lambda stray: chr(ord(stray[0]) - 0xDC00), text)


def _place(path: Path, root: Path, rule: NamingRule) -> Path:
    """The patient's own folder where the rule gives them one, and else the visit's."""
    if rule.kind == "folder" and path.parent != root:
        return root / path.relative_to(root).parts[0]
    levels = len(re.findall(r"[/\\]", rule.pattern.partition("{patient}")[2]))
    return path.parents[levels - 1] if 0 < levels <= len(path.parents) else visit_folder(path)

"""Propose a rule for a folder whose names the usual rule cannot read.

Each rule that the names' own layout suggests is tried, and the one that best gathers the files
into patients wins: few files each, and both eyes. A person then sees a preview and decides.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from statistics import median

from fundusdesk.errors import UserError
from fundusdesk.imaging.files import ImageFile
from fundusdesk.intake.naming import NamingRule, stem_of, visit_folder
from fundusdesk.intake.naming_dates import is_full_date, looks_like_date
from fundusdesk.intake.naming_usual import Piece, cut
from fundusdesk.intake.naming_words import EYE

_TRIED_ON = 300  # files, in order, so that a patient's stay together
_LEAST_READ = 0.6  # of the files
_LEAST_PAIRED = 0.5  # of the patients
_MOST_SPREAD = 1.5  # folders for each patient
_USUAL_SHOTS, _MOST_SHOTS = 8, 24  # for one patient; more is a site or a diagnosis
_JOINED_EYE = re.compile(rf".*\d(?:{EYE})", re.IGNORECASE)


def propose_rule(files: Sequence[ImageFile]) -> NamingRule | None:
    """None where the usual rule does as well, or no rule makes sense of the names."""
    files = sorted(files, key=lambda file: file.path)[:_TRIED_ON]
    usual = sum(bool(NamingRule().read(file.path, file.root).patient) for file in files)
    if usual == len(files):
        return None
    least = max(usual + 1, _LEAST_READ * len(files))
    rules = list(dict.fromkeys([NamingRule("folder"), *_patterns(files)]))
    scores = {rule: score for rule in rules if (score := _score(rule, files, least))}
    return max(scores, key=scores.__getitem__, default=None)


def _score(rule: NamingRule, files: Sequence[ImageFile], least: float) -> tuple[int, int] | None:
    """More pairs first, since splitting a patient is safer than merging two; then longer ids."""
    eyes: defaultdict[str, list[str]] = defaultdict(list)
    by_folder = rule.kind == "folder" or "/" in rule.pattern
    places = set()
    for file in files:
        if (read := rule.read(file.path, file.root)).patient:
            eyes[read.patient].append(read.eye)
            places.add((read.patient, by_folder or visit_folder(file.path)))
    if len(places) > _MOST_SPREAD * len(eyes):  # numbers that start again in each folder
        return None
    sizes = [len(shots) for shots in eyes.values()]
    if sum(sizes) < least or median(sizes) > _USUAL_SHOTS or max(sizes) > _MOST_SHOTS:
        return None
    if 2 * sum(map(looks_like_date, eyes)) > len(eyes) or (len(eyes) == 1 and len(files) > 2):
        return None
    sided = any(map(any, eyes.values()))
    paired = sum({"R", "L"} <= set(shots) if sided else len(shots) > 1 for shots in eyes.values())
    numbered_folders = rule.kind == "folder" and all(re.search(r"\d", name) for name in eyes)
    if paired < _LEAST_PAIRED * len(eyes) and not numbered_folders:
        return None
    return paired, sum(map(len, eyes)) // len(eyes)


def _patterns(files: Sequence[ImageFile]) -> Iterator[NamingRule]:
    depth = max(len(file.path.parent.relative_to(file.root).parts) for file in files)
    texts = ["{patient}" + "/*" * below for below in range(1, depth + 1)]
    layouts: defaultdict[tuple[str, ...], list[list[Piece]]] = defaultdict(list)
    for file in files:
        pieces = cut(stem_of(file.path))
        layouts[tuple(piece.gap for piece in pieces)].append(pieces)
    texts += _name_patterns(max(layouts.values(), key=len))
    for text in texts:
        with suppress(UserError):  # too many placeholders
            yield NamingRule("pattern", text)


def _name_patterns(names: list[list[Piece]]) -> Iterator[str]:
    """For names of one layout: each field as the id, and each run of words, as in `Doe_John`."""
    columns = list(zip(*names, strict=True))
    fields = [_placeholder(column) for column in columns]
    gaps = [column[0].gap for column in columns]
    kinds = [Counter(piece.kind for piece in column).most_common(1)[0][0] for column in columns]
    for first, column in enumerate(columns):
        if fields[first] in ("{eye}", "{date}") or kinds[first] in ("counter", "label"):
            continue
        if first and kinds[first - 1] == "counter":  # IMG_0001_2
            continue
        joined = all(_JOINED_EYE.fullmatch(piece.text) for piece in column)
        patient = "{patient}{eye}" if joined and "{eye}" not in fields else "{patient}"
        for last in range(first, len(columns)):
            words = kinds[first] == kinds[last] == "word"
            if last > first and (fields[last] == "{eye}" or not (words or gaps[last] == "-")):
                break
            before, after = (
                "".join(gaps[n] + fields[n] for n in span)
                for span in (range(first), range(last + 1, len(columns)))
            )
            yield f"{before}{gaps[first]}{patient}{after}"


def _placeholder(column: Sequence[Piece]) -> str:
    if all(piece.kind == "eye" and piece.text == piece.side for piece in column):
        return "{eye}"
    if all(is_full_date(p.text) and p.stamp and not p.stamp.timed for p in column):
        return "{date}"
    texts = {piece.text for piece in column}
    if len(texts) == 1 and column[0].kind in ("word", "label") and len(column) > 2:
        return texts.pop()
    return "*" + "".join(f"{gap}*" for gap in re.findall(r"[\W_]+", column[0].text))

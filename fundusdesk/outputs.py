"""Where a result may be saved: never over an input, the records or a file of another kind."""

import os
import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fundusdesk.errors import UserError
from fundusdesk.imaging.files import IMAGE_SUFFIXES
from fundusdesk.saving import cannot_save

_OPENING_BYTES = 4096
_TELLING_SUFFIXES = IMAGE_SUFFIXES | {".pdf", ".safetensors"}
_DATABASE = re.compile(r"\.sqlite(-\w+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Kind:
    """A kind of file that FundusDesk writes."""

    title: str
    suffixes: tuple[str, ...]
    opening: bytes
    """A pattern for how one begins. A label file is a CSV too, so a suffix cannot tell."""
    sheets: tuple[str, ...] = ()
    """Of a workbook that has several."""


def _table(title: str, header: bytes) -> Kind:
    return Kind(title, (".csv", ".xlsx"), header)


def _json(title: str, *keys: bytes) -> Kind:
    return Kind(title, (".json",), rb"\{\s*" + b".*".join(b'"%s":' % key for key in keys))


PHOTOGRAPH_TABLE = _table("a table of results", rb"file,patient,eye,result,reason,")
EXAM_TABLE = _table("a table of exams", rb"patient,exam_date,result,right_result,")
PREDICTIONS = _table("a table of predictions", rb"file,source,p_")
SPLIT_TABLE = _table("a run's splits", rb"file,split,group\s")
COMPARISON_TABLE = _table("a benchmark's table", rb"model,(setting|trials|parameters_m),")
AUDIT = _json("an audit", b"photographs", b"task", b"classes")
EVALUATION = _json("an evaluation", b"model", b"left_out")
METRICS = _json("a run's metrics", b"photographs", b"loss")
COMPARISON = _json("a benchmark", b"method", b"rows")
RUN_SETTINGS = Kind("a run's settings", (".json",), rb'.*"data":\s*\[\s*\{.*"path":')
PAGE = Kind("a report", (".html",), rb'<!doctype html><meta charset="utf-8">\n<title>')
SPEED_TABLE = Kind("a table of timings", (".md",), rb"\| work \| FundusDesk \|")
PDF_REPORT = Kind("a patient's report", (".pdf",), rb"%PDF.*F\0?u\0?n\0?d\0?u\0?s\0?D")
DICOM_REPORT = Kind("a patient's report", (".dcm",), rb".{128}DICM.*FundusDesk")
MODEL = Kind("a model", (".safetensors",), rb'.{8}\{"__metadata__":\{"fundusdesk\.')


def require_outputs(*outputs: tuple[Path | None, Kind], inputs: Iterable[Path | None] = ()) -> None:
    """Find out before the work, not after it, that a result could not or must not be saved.

    A file that is there may be replaced only if it is empty, or an earlier output of that kind.
    """
    given = [(target, kind) for target, kind in outputs if target]
    if len({os.path.normcase(target.resolve()) for target, _ in given}) < len(given):
        raise UserError("Two results would be saved in one file. Give two different files.")
    sources = list(filter(None, inputs))
    for target, kind in given:
        if target.is_dir():
            raise UserError(f"{target} is a folder. Give the name of a file.")
        try:
            if objection := _objection(target, kind, sources):
                wanted = " or ".join(kind.suffixes)
                raise UserError(f"{target} {objection}. Give a new {wanted} file.")
            _probe(target.parent)
            if target.exists():
                target.open("rb+").close()
        except OSError as error:
            raise cannot_save(target, error) from error


def require_folder(folder: Path) -> None:
    """Make a folder for results, and find out that files can be saved in it."""
    try:
        _probe(folder)
    except OSError as error:
        raise cannot_save(folder, error) from error


def _objection(target: Path, kind: Kind, inputs: list[Path]) -> str:
    suffix = target.suffix.lower()
    if _DATABASE.search(target.name):  # a store's journal may be empty, or not there yet
        return "names a database, such as the records"
    if suffix in _TELLING_SUFFIXES and suffix not in kind.suffixes:
        return "names a photograph, a PDF or a model"
    if not target.exists():
        return ""
    if any(source.exists() and target.samefile(source) for source in inputs):
        return "is one of the inputs"
    if not target.is_file():
        return "is not an ordinary file"
    if target.stat().st_size and not re.match(kind.opening, _opening(target, kind), re.DOTALL):
        return f"is there already, and is not {kind.title} from FundusDesk"
    return ""


def _opening(path: Path, kind: Kind) -> bytes:
    """How a file begins. A workbook's first row is given as CSV."""
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES).removeprefix(b"\xef\xbb\xbf")
    if path.suffix.lower() != ".xlsx":
        return opening
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            if tuple(book.sheet_names[1:]) != kind.sheets[1:]:  # someone has added their own work
                return b""
            rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python(nrows=1)
    except CalamineError:
        return opening
    return ",".join(str(cell) for row in rows for cell in row).encode()


def _probe(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    probe = folder / f".{uuid.uuid4().hex}.probe"
    probe.touch()
    probe.unlink()

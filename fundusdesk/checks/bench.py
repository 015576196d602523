"""What the speed measurements share: their inputs, their rows, and running the command line."""

import io
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from fundusdesk.analysis.preprocess import FIELD_SIZE
from fundusdesk.checks import specimens
from fundusdesk.checks.failures import refuse_takeover
from fundusdesk.errors import UserError
from fundusdesk.imaging.field import load_field
from fundusdesk.imaging.files import list_images
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import decode, encode_jpeg, resize
from fundusdesk.workers import own_command

_ORIGINALS = 16
_REENCODED = 4


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    baseline: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None

    def cells(self) -> list[str]:
        verdict = {True: "met", False: "short", None: ""}[self.met]
        return [self.work, self.ours, self.baseline, self.result, self.target, verdict]


def ratio_row(work: str, ours: float, stock: float, target: float | None) -> Row:
    """From seconds a photograph."""
    met = stock / ours >= target if target else None
    return Row(
        work,
        f"{ours * 1000:.1f} ms",
        f"{stock * 1000:.1f} ms",
        f"{stock / ours:.1f}×",
        f"{target:g}×" if target else "",
        met,
    )


def limit_row(work: str, value: float, limit: float, unit: str) -> Row:
    return Row(work, f"{value:.3g} {unit}", target=f"under {limit:g} {unit}", met=value < limit)


def _saved(kind: str, pixels: Pixels, **options: object) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def _grainy(pixels: Pixels) -> bytes:
    """A sensor's noise makes a JPEG several times larger, and slower to decode."""
    noise = np.random.default_rng(0).integers(0, 9, (*pixels.shape[:2], 1), np.uint8)
    return encode_jpeg(np.asarray(cv2.add(pixels, np.repeat(noise, 3, axis=2)), np.uint8), 95)


FORMS: dict[str, tuple[str, Callable[[Pixels], bytes]]] = {
    "JPEG, quality 95 with noise": (".jpg", _grainy),
    "progressive JPEG": (".jpg", partial(_saved, "JPEG", quality=90, progressive=True)),
    "30-megapixel JPEG": (
        ".jpg",
        lambda p: encode_jpeg(resize(p, 6720, 6720 * len(p) // p.shape[1])),
    ),
    "PNG": (".png", partial(_saved, "PNG", compress_level=3)),
    "TIFF": (".tif", partial(_saved, "TIFF")),
    "DICOM, JPEG": (".dcm", lambda p: specimens.as_dicom(p, encode_jpeg(p))),
    "DICOM, uncompressed": (".dcm", specimens.as_dicom),
}


@dataclass
class Bench:
    source: Path
    scratch: Path
    count: int
    device: str = "cpu"
    """Timed as well as the processor."""

    @cached_property
    def originals(self) -> list[bytes]:
        files = [
            f.path
            for f in list_images([self.source]).images
            if f.path.suffix.lower() in (".jpg", ".jpeg")
        ]
        if not files:
            raise UserError(f"{self.source} holds no JPEG photographs.")
        return [path.read_bytes() for path in files[:_ORIGINALS]]

    def camera_files(self, count: int) -> list[Path]:
        """Each ends in its own bytes, so that none is known from another."""
        originals = self.originals
        return self._folder(
            f"camera-{count}", ".jpg", count, lambda n: originals[n % len(originals)] + b"%d" % n
        )

    def small_files(self, count: int) -> list[Path]:
        """Each is turned, so that none is even a near copy of another."""
        fields = [load_field(content, FIELD_SIZE).pixels for content in self.originals]

        def turned(number: int) -> bytes:
            degrees = 360 * (number // len(fields)) * len(fields) / max(count, len(fields))
            turn = cv2.getRotationMatrix2D((FIELD_SIZE / 2, FIELD_SIZE / 2), degrees, 1)
            pixels = cv2.warpAffine(fields[number % len(fields)], turn, (FIELD_SIZE, FIELD_SIZE))
            return encode_jpeg(np.asarray(pixels, np.uint8), 92)

        return self._folder(f"small-{count}", ".jpg", count, turned)

    def in_form(self, form: str, count: int) -> list[Path]:
        suffix, encode = FORMS[form]
        contents = [encode(decode(content).pixels) for content in self.originals[:_REENCODED]]
        return self._folder(form, suffix, count, lambda n: contents[n % len(contents)])

    def _folder(
        self, name: str, suffix: str, count: int, content: Callable[[int], bytes]
    ) -> list[Path]:
        """Two sub-folders, so that it also reads as two classes."""
        paths = [
            self.scratch / name / ("normal", "dr")[n // 2 % 2] / f"{n // 2}_{'RL'[n % 2]}{suffix}"
            for n in range(count)
        ]
        for number, path in enumerate(paths):
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content(number))
        return paths

    def command_seconds(self, paths: list[Path], *options: str) -> float:
        """`fundusdesk screen` in its own process, by its own clock, which leaves start-up out."""
        said = run_command(
            "screen", paths[0].parents[1], "--out", self.scratch / "results.csv", *options
        )
        return float(re.findall(r"files in ([\d.]+) s", said)[0])


def run_command(*arguments: object) -> str:
    done = subprocess.run(
        [*own_command(), *map(str, arguments)], capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise UserError(f"A timed command failed: {done.stderr.strip().splitlines()[-1:]}")
    refuse_takeover(done.stderr)
    return done.stdout

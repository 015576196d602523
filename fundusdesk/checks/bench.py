"""What the speed measurements share: their inputs, their rows, and running the command line."""

import json
import math
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from fundusdesk.analysis.preprocess import FIELD_SIZE
from fundusdesk.checks import specimens
from fundusdesk.checks.camera_forms import FORMS, as_if_from_camera
from fundusdesk.checks.failures import CheckFailedError, refuse_takeover
from fundusdesk.errors import UserError
from fundusdesk.imaging.field import load_field
from fundusdesk.imaging.files import list_images
from fundusdesk.imaging.reading import decode, encode_jpeg, read_bytes
from fundusdesk.workers import core_count, map_ahead, own_command

_ORIGINALS = 16
_ONE_IN = 5  # of a clinic's eyes is diseased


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
    return Row(
        work,
        f"{float(f'{value:.3g}'):g} {unit}",
        target=f"under {limit:g} {unit}",
        met=value < limit,
    )


def against(work: str, ours: float, baseline: float, most: float | None = None) -> Row:
    """From seconds. `most` is the share of the baseline that it may take."""
    met = ours <= most * baseline if most else None
    target = f"at most {most:g}×" if most else ""
    return Row(work, f"{ours:.2f} s", f"{baseline:.2f} s", f"{ours / baseline:.2f}×", target, met)


@dataclass
class Bench:
    source: Path
    """Camera JPEGs of diseased eyes."""
    scratch: Path
    count: int
    device: str = "cpu"
    """Timed as well as the processor."""
    healthy: Sequence[Path] = ()
    """Photographs of healthy eyes, from any camera. Without them, the sample stands in."""
    tries: int = 2
    """Of each measurement. The best counts."""
    app: Path | None = None
    """A frozen app's `fundusdesk`."""
    command: list[str] = field(default_factory=own_command)
    stock_batches: dict[object, int] = field(default_factory=dict)
    """The stock pipeline's best batch size, for each kind of work that it has done."""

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

    @cached_property
    def clinics_mix(self) -> list[bytes]:
        """Every fifth is one of the originals. The others are healthy eyes, framed like those."""
        given = [read_bytes(file.path) for file in list_images(self.healthy).images[:_ORIGINALS]]
        turned = (encode_jpeg(specimens.retina(1400, 6 * n - 12), 95) for n in range(_ONE_IN - 1))
        eyes = [as_if_from_camera(eye, self.originals[0]) for eye in given or turned]
        healthy, diseased = cycle(eyes), cycle(self.originals)
        count = _ONE_IN * math.ceil(len(eyes) / (_ONE_IN - 1))
        return [next(healthy if n % _ONE_IN else diseased) for n in range(count)]

    def camera_files(self, count: int, *, all_diseased: bool = False) -> list[Path]:
        name = f"{'diseased' if all_diseased else 'camera'}-{count}"

        def content(number: int) -> bytes:
            shots = self.originals if all_diseased else self.clinics_mix
            return shots[number % len(shots)]

        return self._folder(name, ".jpg", count, content)

    def small_files(self, count: int) -> list[Path]:
        """Each is turned, so that none is even a near copy of another."""
        fields = [load_field(content, FIELD_SIZE).pixels for content in self.clinics_mix]

        def turned(number: int) -> bytes:
            degrees = 360 * (number // len(fields)) * len(fields) / max(count, len(fields))
            turn = cv2.getRotationMatrix2D((FIELD_SIZE / 2, FIELD_SIZE / 2), degrees, 1)
            pixels = cv2.warpAffine(fields[number % len(fields)], turn, (FIELD_SIZE, FIELD_SIZE))
            return encode_jpeg(np.asarray(pixels, np.uint8), 92)

        return self._folder(f"small-{count}", ".jpg", count, turned)

    def in_form(self, form: str, count: int) -> list[Path]:
        suffix, encode, _ = FORMS[form]
        shots = self.clinics_mix[:_ONE_IN]
        contents = list(map_ahead(lambda shot: encode(decode(shot).pixels), shots, core_count()))
        return self._folder(form, suffix, count, lambda n: contents[n % len(contents)])

    def _folder(
        self, name: str, suffix: str, count: int, content: Callable[[int], bytes]
    ) -> list[Path]:
        """Two sub-folders, so that it also reads as two classes. Each file ends in bytes of its
        own, so that none is known from another."""
        paths = [
            self.scratch / name / ("normal", "dr")[n // 2 % 2] / f"{n // 2}_{'RL'[n % 2]}{suffix}"
            for n in range(count)
        ]
        for number, path in enumerate(paths):
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content(number) + b"%d" % number)
        return paths

    def command_seconds(self, paths: list[Path], *options: str) -> float:
        """`fundusdesk screen` in its own process, by its own clock, which leaves start-up out."""
        out = self.scratch / "results.csv"
        said = run_command("screen", paths[0].parents[1], "--out", out, *options, by=self.command)
        return float(re.findall(r"files in ([\d.]+) s", said)[0])

    def probed(self, name: str, folder: Path) -> dict[str, float]:
        """What `speed_of_window.probe` finds in a new process. Times that end in `_at` are from
        that process's start."""
        started = time.time()
        said = run_command("speed", folder, "--probe", name, by=self.command)
        found = json.loads(said.splitlines()[-1])
        return {key: value - started * key.endswith("_at") for key, value in found.items()}


def run_command(*arguments: object, by: Sequence[str] = ()) -> str:
    command = [*(by or own_command()), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        why = done.stderr.strip().rpartition("\n")[2]
        raise CheckFailedError(f"A timed command failed: {why}")
    refuse_takeover(done.stderr)
    return done.stdout

"""`fundusdesk doctor` and `fundusdesk speed`."""

import logging
import platform
import time
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from fundusdesk import outputs
from fundusdesk.commands.console import DeviceOption, complain, require_existing, say, show_table
from fundusdesk.errors import UserError, explain
from fundusdesk.saving import save_bytes
from fundusdesk.workers import core_count

_HEADER = ["work", "FundusDesk", "baseline", "ratio", "target", ""]
_PARTS = {
    **dict.fromkeys(["folders", "formats", "agreement", "gpu", "training"], "speed_of_models"),
    **dict.fromkeys(["start", "window"], "speed_of_window"),
    "outlines": "speed_of_outlines",
    **dict.fromkeys(["memory", "scale"], "speed_at_scale"),
    "register": "speed_of_register",
    "due_list": "speed_of_due",
    **dict.fromkeys(["letters", "clinic_audit"], "speed_of_reports"),
    "copies": "speed_of_copies",
    "upgrade": "speed_of_upgrade",
    "frozen": "speed_of_app",
}
"""Each part of `speed` is the function of its name in that module of `checks`."""


def doctor(device: DeviceOption = "auto") -> int:
    """Report versions, device and folders, and try every part once on scratch data."""
    from fundusdesk.checks.doctor import CHECKS, facts
    from fundusdesk.checks.sandbox import sandbox

    for name, fact in facts(device):
        say(f"{name}: {fact}")
    failed = 0
    with sandbox() as scratch:
        for name, check in CHECKS.items():
            started = time.monotonic()
            try:
                (scratch / name).mkdir()
                check(scratch / name, device)
            except Exception as error:
                logging.getLogger(__name__).exception("The check %s failed", name)
                say(f"FAILED  {name}: {explain(error)}")
                failed += 1
            else:
                say(f"ok      {name} ({time.monotonic() - started:.0f} s)")
    say(f"{failed} of {len(CHECKS)} checks failed." if failed else "All checks passed.")
    return int(failed > 0)


def speed(
    folder: Annotated[Path, typer.Argument(help="A folder of camera JPEGs of diseased eyes.")],
    healthy: Annotated[
        list[Path] | None,
        typer.Option(help="Healthy eyes from any camera, to mix in. Otherwise, the sample."),
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help=f"{', '.join(_PARTS)}.")] = None,
    count: Annotated[int | None, typer.Option(min=8, help="Files in a timed folder: 64.")] = None,
    short: Annotated[bool, typer.Option("--short", help="One try at each, on 16 files.")] = False,
    app: Annotated[Path | None, typer.Option(help="A frozen app's command, to time too.")] = None,
    out: Annotated[Path | None, typer.Option(help="Save the table as Markdown.")] = None,
    probe: Annotated[str | None, typer.Option(hidden=True)] = None,
    device: DeviceOption = "auto",
) -> int:
    """Time FundusDesk beside the stock PyTorch pipeline."""
    if probe:
        from fundusdesk.checks import speed_of_window

        print(speed_of_window.probe(probe, folder))
        return 0
    from fundusdesk.checks.bench import Bench
    from fundusdesk.checks.failures import CheckFailedError
    from fundusdesk.checks.sandbox import sandbox
    from fundusdesk.models.runners.devices import choose_device

    require_existing([folder, *(healthy or []), *filter(None, [app])])
    if unknown := set(only or []) - set(_PARTS):
        raise UserError(f"There is no part {unknown.pop()!r}. Parts: {', '.join(_PARTS)}.")
    files, tries = (count or 16, 1) if short else (count or 64, 2)
    outputs.require_outputs((out, outputs.SPEED_TABLE))
    say(f"{platform.platform()}, {core_count()} cores. Close other programs while this runs.")
    rows, failed = [], False
    with sandbox() as scratch:
        bench = Bench(folder, scratch, files, choose_device(device), healthy or (), tries, app)
        for part in only or _PARTS:
            try:
                for row in getattr(import_module(f"fundusdesk.checks.{_PARTS[part]}"), part)(bench):
                    rows.append(row.cells())
                    say(" | ".join(filter(None, rows[-1])))
            except CheckFailedError as error:
                complain(f"FAILED {part}: {error}")
                failed = True
    show_table(_HEADER, rows)
    if out:
        lines = [f"| {' | '.join(cells)} |\n" for cells in (_HEADER, ["---"] * len(_HEADER), *rows)]
        save_bytes(out, "".join(lines).encode())
    return int(failed)

"""`fundusdesk doctor` and `fundusdesk speed`."""

import logging
import platform
import time
from pathlib import Path
from typing import Annotated

import typer

from fundusdesk import outputs
from fundusdesk.commands.console import DeviceOption, complain, require_existing, say, show_table
from fundusdesk.errors import UserError, explain
from fundusdesk.saving import save_bytes
from fundusdesk.workers import core_count

_HEADER = ["work", "FundusDesk", "baseline", "ratio", "target", ""]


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
    folder: Annotated[Path, typer.Argument(help="A folder of camera JPEGs.")],
    only: Annotated[
        list[str] | None,
        typer.Option(help="folders, formats, agreement, gpu, training, window or scale."),
    ] = None,
    count: Annotated[int, typer.Option(min=8, help="Files in each timed folder.")] = 64,
    out: Annotated[Path | None, typer.Option(help="Save the table as Markdown.")] = None,
    probe: Annotated[str | None, typer.Option(hidden=True)] = None,
    device: DeviceOption = "auto",
) -> int:
    """Time FundusDesk beside the stock PyTorch pipeline."""
    from fundusdesk.checks import speed_of_window

    if probe:
        print(speed_of_window.probe(probe, folder))
        return 0
    from fundusdesk.checks import speed_at_scale, speed_of_models
    from fundusdesk.checks.bench import Bench
    from fundusdesk.checks.failures import CheckFailedError
    from fundusdesk.checks.sandbox import sandbox
    from fundusdesk.models.runners.devices import choose_device

    parts = {
        "folders": speed_of_models.folders,
        "formats": speed_of_models.formats,
        "agreement": speed_of_models.agreement,
        "gpu": speed_of_models.gpu,
        "training": speed_of_models.training,
        "window": speed_of_window.window,
        "scale": speed_at_scale.scale,
    }
    require_existing([folder])
    if unknown := set(only or []) - set(parts):
        raise UserError(f"There is no part {unknown.pop()!r}. Parts: {', '.join(parts)}.")
    outputs.require_outputs((out, outputs.SPEED_TABLE))
    say(f"{platform.platform()}, {core_count()} cores. Close other programs while this runs.")
    rows, failed = [], False
    with sandbox() as scratch:
        bench = Bench(folder, scratch, count, choose_device(device))
        for part in only or parts:
            try:
                for row in parts[part](bench):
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

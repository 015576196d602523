"""Build the frozen app from the wheel, smoke-test it, and pack its installers in dist/."""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from bootstrap import ROOT, install_system_libraries, python_of
from installers import HERE, Frozen, pack_linux, pack_macos, pack_windows, slim_linux

_CPU_LIMIT_MB = 500
# PyPI's torch has CUDA on Linux and lacks it on Windows. conda-forge has the other two.
_FROM_CONDA_FORGE = {
    ("linux", "cpu"): ["pytorch=*=cpu_generic*", "torchvision=*=cpu*", "libblas=*=*openblas"],
    ("win32", "cuda"): ["pytorch=*=cuda*", "torchvision=*=cuda*"],
}


def make_environment(folder: Path, flavour: str) -> list[str | Path]:
    """Returns the command that runs its Python."""
    packages = _FROM_CONDA_FORGE.get((sys.platform, flavour))
    if packages is None:
        venv.create(folder, with_pip=True)
        return [python_of(folder)]
    if not shutil.which("micromamba"):
        sys.exit("This flavour takes torch from conda-forge. Install micromamba first.")
    if not folder.exists():
        create = [
            "micromamba",
            "create",
            "--yes",
            "--quiet",
            "--prefix",
            str(folder),
            "--override-channels",
        ]
        # The build machine need not have the card that its users will.
        pretend = {"CONDA_OVERRIDE_CUDA": "12.9"} if flavour == "cuda" else {}
        wanted = ["--channel", "conda-forge", "python=3.11", "pip", *packages]
        subprocess.run([*create, *wanted], check=True, env=os.environ | pretend)
    return ["micromamba", "run", "--prefix", folder, "python"]


def freeze(work: Path, flavour: str) -> str:
    """Returns the version that was built."""
    python = make_environment(work / "environment", flavour)

    def run(*arguments: str | Path) -> None:
        assets = {"FUNDUSDESK_ASSETS": str(work / "assets")}
        subprocess.run([*python, *arguments], check=True, cwd=work, env=os.environ | assets)

    for stale in (work / "wheel", ROOT / "build" / "lib"):
        shutil.rmtree(stale, ignore_errors=True)
    run("-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "wheel", ROOT)
    (wheel,) = (work / "wheel").glob("*.whl")
    run("-m", "pip", "install", "--quiet", wheel, "pyinstaller>=6.11")
    run("-m", "pip", "install", "--quiet", "--no-deps", "--force-reinstall", wheel)
    run(HERE / "assets.py", work / "assets")
    run("-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", HERE / "fundusdesk.spec")
    return wheel.name.split("-")[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flavour", choices=["cpu", "cuda"], default="cpu")
    flavour = parser.parse_args().flavour
    if sys.platform == "darwin" and flavour == "cuda":
        parser.error("macOS has no CUDA. Its one flavour uses Apple's GPU.")
    if sys.platform == "linux":
        install_system_libraries()
    work, out = ROOT / "build" / flavour, ROOT / "dist"
    for folder in (work, out):
        folder.mkdir(parents=True, exist_ok=True)
    frozen = Frozen(work, out, freeze(work, flavour), flavour)
    if sys.platform == "linux":
        slim_linux(frozen)
    subprocess.run([frozen.app / "fundusdesk", "doctor"], check=True)
    pack = {"linux": pack_linux, "win32": pack_windows, "darwin": pack_macos}[sys.platform]
    for file in pack(frozen):
        megabytes = file.stat().st_size / 1e6
        print(f"{file}: {megabytes:.0f} MB")
        if flavour == "cpu" and megabytes > _CPU_LIMIT_MB:
            sys.exit(f"That is over the {_CPU_LIMIT_MB} MB that the CPU flavour may have.")


if __name__ == "__main__":
    main()

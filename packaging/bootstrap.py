"""Set FundusDesk up in `.venv`, then open it or test it.

python3 packaging/bootstrap.py run [ARGUMENTS...]
python3 packaging/bootstrap.py test [PYTEST ARGUMENTS...]
"""

from __future__ import annotations  # any python3 must be able to run this file

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PINNED = (ROOT / ".python-version").read_text().strip()
"""The newest Python that ONNX Runtime is built for."""

QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
"""What Qt needs of a Linux system, with the Debian package of each."""
FONTS = ("fonts-noto-core", "fonts-noto-cjk")
"""So that a name in any script prints."""


def python_of(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _is_missing(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return True
    return False


def install_system_libraries() -> None:
    missing = {name: package for name, package in QT_LIBRARIES.items() if _is_missing(name)}
    packages = list(missing.values())
    fonts = [font.name for font in Path("/usr/share/fonts").rglob("*.[ot]t[fc]")]
    # Someone who has any font, and needs nothing else, is not sent to an administrator.
    if not any("CJK" in font for font in fonts) and (packages or not fonts or not os.geteuid()):
        packages += FONTS
    if not shutil.which("apt-get"):
        if missing:
            sys.exit(f"Install the packages that hold these libraries: {' '.join(missing)}")
        return
    if not ENVIRONMENT.exists() and find_spec("ensurepip") is None:
        packages.append("python3-venv")
    if packages and os.geteuid():
        sys.exit(f"Run this first, then try again:\n  sudo apt-get install {' '.join(packages)}")
    if packages:
        unattended = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-qqy", *packages], check=True, env=unattended)


def minor_version(python: Path) -> str:
    """Blank where there is no such Python, or it does not start."""
    try:
        ask = [str(python), "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]
        return subprocess.run(ask, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""


def uv() -> list[str | Path]:
    """The command for uv, in an environment of its own, since it may have to make `.venv`."""
    python = python_of(ROOT / "build" / "uv")
    if not minor_version(python):
        venv.create(python.parents[1], clear=True, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--upgrade", "uv"], check=True)
    return [python, "-m", "uv"]


def pinned_python() -> Path:
    """This Python if it is the pinned one; or else another on this PC, or a downloaded one."""
    if minor_version(Path(sys.executable)) == PINNED:
        return Path(sys.executable)
    try:
        command = [*uv(), "python"]
        find = [*command, "find", "--system", "--no-project", PINNED]
        if subprocess.run(find, capture_output=True).returncode:
            subprocess.run([*command, "install", "--no-bin", "--no-registry", PINNED], check=True)
        return Path(os.fsdecode(subprocess.check_output(find).strip()))
    except subprocess.CalledProcessError:
        sys.exit(f"FundusDesk needs Python {PINNED}. Install it, then run this again.")


def make_environment(folder: Path) -> None:
    """One of another Python is replaced."""
    if minor_version(python_of(folder)) != PINNED:
        subprocess.run([pinned_python(), "-m", "venv", "--clear", folder], check=True)


def installer(environment: Path, torch_backend: str = "auto") -> list[str | Path]:
    """The command that installs packages. On Windows, pip's torch could use no card."""
    python = python_of(environment)
    if sys.platform != "win32":
        return [python, "-m", "pip", "install", "--quiet"]
    return [*uv(), "pip", "install", "--python", python, "--torch-backend", torch_backend]


def install_project() -> None:
    """Again only when pyproject.toml or the Python has changed, or the checkout has moved."""
    make_environment(ENVIRONMENT)
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / "installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing FundusDesk in .venv. The first time takes a few minutes.", flush=True)
    subprocess.run([*installer(ENVIRONMENT), "--editable", ".[dev]"], check=True, cwd=ROOT)
    stamp.write_text(wanted)


def main() -> int:
    if sys.argv[1:2] not in (["run"], ["test"]):
        sys.exit(__doc__)
    try:
        if sys.platform == "linux":
            install_system_libraries()
        install_project()
    except subprocess.CalledProcessError:
        sys.exit("The set-up failed. The lines above say why.")
    python, arguments = python_of(ENVIRONMENT), sys.argv[2:]
    if sys.argv[1] == "test":
        return subprocess.call([python, "-m", "pytest", *arguments], cwd=ROOT)
    return subprocess.call([python, "-P", "-m", "fundusdesk", *arguments])


if __name__ == "__main__":
    sys.exit(main())

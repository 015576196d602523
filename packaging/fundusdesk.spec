# PyInstaller's recipe. packaging/build.py runs it, in an environment that holds the wheel.
import os
import sys
from pathlib import Path

from PyInstaller.utils.hooks import (
    collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata,
)

from fundusdesk import __version__

ASSETS = Path(os.environ["FUNDUSDESK_ASSETS"])
ICON = str(ASSETS / ("icon.icns" if sys.platform == "darwin" else "icon.ico"))

NEVER_IMPORTED = [
    "IPython", "PyInstaller", "onnxruntime.quantization", "onnxruntime.tools",
    "onnxruntime.transformers", "pip", "pygments.lexers", "pytest", "readline", "tkinter", "triton",
    *(f"PySide6.Qt{name}" for name in (
        "Designer", "Help", "Network", "OpenGL", "OpenGLWidgets", "Qml", "Quick", "QuickWidgets",
        "Sql", "Test", "UiTools", "Xml",
    )),
]
NEVER_LOADED = (
    "PySide6/Qt/translations", "PySide6/translations", "/egldeviceintegrations/", "/generic/",
    "libqeglfs", "libqlinuxfb", "libqminimal", "libqvnc", "libqvkkhrdisplay", "libQt6EglFS",
    "libqgtk3", "wayland", "Wayland", "opengl32sw", "cv2/data/", "matplotlib/mpl-data/sample_data",
    "onnx/backend/", "pydicom/data/charset_files", "pydicom/data/test_files",
    "sklearn/datasets/", "tensorboard/webfiles", "torch/bin/", "torch/include/", "torch/test/",
    "libarcher", "libompd", "libtcl8", "libtk8", "libQt6EglFs", "libQt6WlShell",
    "libQt6Network",
    *(f"qtawesome/fonts/{font}" for font in (
        "codicon", "elusive", "fontawesome", "materialdesignicons5", "phosphor", "remixicon",
    )),
    "libhistory", "libreadline",  # under the GPL; conda's numpy hook collects them unasked
)
# imagecodecs imports each by name, and has fifty more. These are ours, and those of TIFF's.
CODECS = (
    "shared", "shared_cython", "cms", "deflate", "imcd", "jpeg", "jpeg2k", "jpegls", "ljpeg", "lzma",
    "png", "zlib", "zstd",
)
PYTHONS_OWN = ("libexpat.so.1", "libffi.so.8", "liblzma.so.5", "libz.so.1", "libzstd.so.1")


def with_pythons_own(binaries):
    """Qt brings in the system's copies of these, which may be too old for Python's modules."""
    for name, source, kind in binaries:
        own = Path(sys.base_prefix, "lib", name)
        yield name, str(own) if name in PYTHONS_OWN and own.exists() else source, kind


def with_other_names(binaries):
    """conda's OpenBLAS is also its BLAS and its LAPACK, and ldd lists it under one name only."""
    binaries = list(binaries)
    names = {name for name, _, _ in binaries}
    files = {os.path.realpath(source) for _, source, _ in binaries}
    for link in Path(sys.base_prefix, "lib").glob("lib*.so.3"):
        if link.name not in names and os.path.realpath(link) in files:
            binaries.append((link.name, str(link), "BINARY"))
    return binaries


def is_wanted(entry):
    name, source, kind = entry
    if "torch_shm_manager" in name:  # torch refuses to import without it
        return True
    if any(part in Path(name).as_posix() for part in NEVER_LOADED):
        return False
    # The system's own libraries come from its packages, which the .deb asks for.
    return not (sys.platform == "linux" and source.startswith(("/lib", "/usr/lib/x86", "/usr/lib/aarch")))


def without_doubles(binaries):
    """conda links torch's libraries from two places, and PyInstaller would copy them to both."""
    first = {}
    for name, source, kind in sorted(binaries, key=lambda entry: entry[0].count(os.sep)):
        kept = first.setdefault(os.path.realpath(source), name) if kind == "BINARY" else name
        if kept == name or os.name == "nt":
            yield name, source, kind
        else:
            yield name, os.path.relpath(kept, os.path.dirname(name) or "."), "SYMLINK"


analysis = Analysis(
    ["entry.py"],
    # torchvision loads its operators by path, under names that change between releases.
    binaries=collect_dynamic_libs("torchvision", search_patterns=["*.so", "*.pyd", "*.dll"]),
    datas=[
        *collect_data_files("fundusdesk_resources"),
        *collect_data_files("fundusdesk_docs"),
        *copy_metadata("pydicom"),
        (str(ASSETS / "licences"), "licences"),
    ],
    hiddenimports=[
        *collect_submodules("fundusdesk"),
        *collect_submodules("fundusdesk_trainer"),
        *collect_submodules("pydicom.pixels"),
        *(f"imagecodecs._{codec}" for codec in CODECS),
        "qtawesome",  # for its font
    ],
    excludes=NEVER_IMPORTED,
    hooksconfig={"matplotlib": {"backends": ["Agg", "QtAgg"]}},
    # TorchScript reads these packages' source when they are imported.
    module_collection_mode={"timm": "pyz+py", "torchvision": "pyz+py"},
)
archive = PYZ(analysis.pure)
programs = [
    EXE(archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=ICON)
    for name, console in (("fundusdesk-window", False), ("fundusdesk", True))
]
folder = COLLECT(
    *programs,
    list(without_doubles(with_other_names(filter(is_wanted, with_pythons_own(analysis.binaries))))),
    list(filter(is_wanted, analysis.datas)),
    name="FundusDesk",
)
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="FundusDesk.app",
        icon=ICON,
        version=__version__,
        bundle_identifier="app.fundusdesk",
        info_plist={
            "CFBundleExecutable": "fundusdesk-window",
            "LSBackgroundOnly": False,  # PyInstaller sets it for a bundle with a console program
            "NSHighResolutionCapable": True,
        },
    )

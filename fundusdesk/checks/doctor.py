"""Try every part of FundusDesk once. It is the smoke test of the wheel and of each frozen build."""

import io
import platform
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from PIL import Image

from fundusdesk import __version__
from fundusdesk.analysis.verdict import Result
from fundusdesk.checks import specimens
from fundusdesk.checks.failures import CheckFailedError, refuse_takeover
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.folders import SAMPLE, cache_folder, data_folder, log_folder
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import encode_jpeg
from fundusdesk.models.catalogue import BUNDLED_MODELS, DEFAULT_MODEL, find_model
from fundusdesk.models.runners.devices import choose_device, unused_gpu_hint
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk.progress import finish
from fundusdesk.services.exports import export_table
from fundusdesk.services.screeners import Screeners
from fundusdesk.services.screening import screen
from fundusdesk.storage.listing import Query, list_ids
from fundusdesk.storage.settings import Clinic, UserSettings
from fundusdesk.storage.store import Store
from fundusdesk.workers import Device, core_count

_LIBRARIES = (
    "torch",
    "torchvision",
    "timm",
    "onnxruntime",
    "PySide6",
    "PIL",
    "cv2",
    "pydicom",
    "imagecodecs",
)
_TRAINING_SECONDS = 600


def facts(device: Device) -> Iterator[tuple[str, str]]:
    yield "FundusDesk", __version__
    yield "Python", f"{platform.python_version()} on {platform.platform()}"
    yield "Libraries", ", ".join(f"{n} {import_module(n).__version__}" for n in _LIBRARIES)
    yield "Device", f"{choose_device(device)}, {core_count()} cores. {unused_gpu_hint()}".strip()
    yield from (
        ("Data", str(data_folder())),
        ("Cache", str(cache_folder())),
        ("Log", str(log_folder())),
    )


def _expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise CheckFailedError(otherwise)


def _screened(
    store: Store, paths: list[Path], device: Device, model: str = DEFAULT_MODEL
) -> list[Photograph]:
    settings, events = UserSettings(model=model, device=device), list[object]()
    with Screeners() as screeners:
        done = finish(screen(store, settings, screeners, paths), events.append)
    refuse_takeover(*map(str, events))
    return list(store.photographs(list_ids(store, Query(imports=(done.import_id,)))))


def _diseased(folder: Path) -> Path:
    path = folder / "1_left.jpg"
    path.write_bytes(encode_jpeg(specimens.with_lesions(specimens.retina())))
    return path


def _screening(folder: Path, device: Device) -> None:
    from fundusdesk.models.runners.graph import export_weightless_graph

    for model in BUNDLED_MODELS:
        with Store(None) as store:
            photographs = _screened(store, [SAMPLE, _diseased(folder)], device, model)
            results = [photograph.verdict.result for photograph in photographs]
            _expect(results == [Result.ROUTINE, Result.REFER], f"{model} gave {', '.join(results)}")
            for name in ("results.csv", "results.xlsx"):
                export_table(store, Query(), folder / name)
    _expect(
        choose_device(device) != "cpu" or any(cache_folder().rglob("*.onnx")),
        "no encoder's graph was kept",
    )
    # The bundled encoders need no export, but those that users train do.
    export_weightless_graph(encoders_of(find_model(DEFAULT_MODEL))[0])


def _heat_maps(folder: Path, device: Device) -> None:
    from fundusdesk.analysis.explain import explain_with

    with Store(None) as store:
        healthy, diseased = (
            store.heat(p)["referable"]
            for p in _screened(store, [SAMPLE, _diseased(folder)], device)
        )
    _expect(diseased.levels.max() > 10 * healthy.levels.max(), "lesions are not marked")
    other = explain_with(
        "LayerCAM", find_model(DEFAULT_MODEL), _diseased(folder).read_bytes(), "referable", 200
    )
    _expect(other.levels.any(), "LayerCAM is blank")


def _outlines(folder: Path, device: Device) -> None:
    from fundusdesk.services.outlines import add_outlines

    with Store(None) as store, Screeners() as screeners:
        ids, events = [p.id for p in _screened(store, [_diseased(folder)], device)], list[object]()
        finish(add_outlines(store, UserSettings(device=device), screeners, ids), events.append)
        (outlines,) = (photograph.outlines for photograph in store.photographs(ids))
    refuse_takeover(*map(str, events))
    _expect(bool(outlines.disc and outlines.lesions), "the disc or the lesions are not outlined")


def _formats(folder: Path, device: Device) -> None:
    pixels = specimens.retina()
    files = {}
    for suffix, kind in (
        ("jp2", "JPEG2000"),
        ("png", "PNG"),
        ("tif", "TIFF"),
        ("webp", "WEBP"),
        ("avif", "AVIF"),
    ):
        Image.fromarray(pixels).save(encoded := io.BytesIO(), kind)
        files[f"picture.{suffix}"] = encoded.getvalue()
    for number, frame in enumerate((b"", encode_jpeg(pixels), files["picture.jp2"])):
        files[f"{number}.dcm"] = specimens.as_dicom(pixels, frame, PatientID="007")
    files["picture.heic"] = specimens.heic()
    files |= _in_rarer_codecs(pixels)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with Store(None) as store:
        for photograph in _screened(store, [folder / name for name in files], device):
            verdict = photograph.verdict
            _expect(verdict.result is Result.ROUTINE, f"{photograph.path.name}: {verdict.reasons}")


def _in_rarer_codecs(pixels: Pixels) -> dict[str, bytes]:
    """Each is a library of its own, which a frozen build could lack."""
    import imagecodecs
    from pydicom import uid

    files = {
        "jpeg-ls.dcm": specimens.as_dicom(
            pixels, bytes(imagecodecs.jpegls_encode(pixels)), uid.JPEGLSLossless
        )
    }
    for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"):
        tiff = io.BytesIO()
        Image.fromarray(pixels).save(tiff, "TIFF", compression=compression)
        files[f"{compression}.tif"] = tiff.getvalue()
    return files


def _reports(folder: Path, device: Device) -> None:
    from fundusdesk.ui.application import start_application
    from fundusdesk.ui.reports.saving import save_reports

    start_application()
    with Store(None) as store:
        exams = [p.exam_id for p in _screened(store, [_diseased(folder)], device) if p.exam_id]
        for dicom in (False, True):
            finish(save_reports(store, exams, Clinic(), folder, False, dicom))
    pdf = next(folder.glob("*.pdf")).read_bytes()
    _expect(b"/Image" in pdf and b"/Font" in pdf, "the PDF lacks its picture, or no font was found")


def _training(folder: Path, device: Device) -> None:
    from fundusdesk_trainer.data.sources import SourceSpec
    from fundusdesk_trainer.training.recipes import RECIPES
    from fundusdesk_trainer.training.run_folder import RunFolder
    from fundusdesk_trainer.training.settings import RunSettings

    data = (SourceSpec(path=specimens.write_classes(folder / "data", 8)),)
    recipe = RECIPES["recommended"].changed(["start=bundled", "size=96", "epochs=1"])
    run = RunFolder(folder / "run")
    RunSettings(
        name="check", data=data, arch="eff", recipe_name="recommended", recipe=recipe, device=device
    ).save(run.settings)
    with run.start_process() as process:
        try:
            process.wait(_TRAINING_SECONDS)
        finally:
            process.kill()
    refuse_takeover(*(event["text"] for event in run.events() if event["kind"] == "notice"))
    said = [event["text"] for event in run.events() if event["kind"] == "error"]
    _expect(
        run.state() == "finished", " ".join(said) or f"its process ended with {process.returncode}"
    )
    with Store(None) as store:
        _expect(
            _screened(store, [SAMPLE], device, str(run.model))[0].analysis.probabilities,
            "its model does not screen",
        )


def _window(folder: Path, device: Device) -> None:
    from fundusdesk.ui.dialogs.manual import ManualDialog
    from fundusdesk.ui.driving import driven_window, wait_until
    from fundusdesk.ui.window import TRAINER

    UserSettings(device=device).save()
    with driven_window([SAMPLE]) as window:
        wait_until(lambda: not window.screening.viewer.canvas.image.isNull())
        window.show_page(TRAINER)
        _expect(ManualDialog(window).contents.count(), "the manual is missing")


CHECKS: dict[str, Callable[[Path, Device], None]] = {
    "Screening": _screening,
    "Heat maps": _heat_maps,
    "Outlines": _outlines,
    "DICOM and other formats": _formats,
    "PDF reports": _reports,
    "Training": _training,
    "Window": _window,
}

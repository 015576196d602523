"""The stock PyTorch pipeline: the baseline of every speed ratio. It shares only the weights."""

import csv
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pydicom
import torch
from PIL import Image
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.image import show_cam_on_image
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torchvision import datasets, transforms

from fundusdesk.models.model_file import ModelFile
from fundusdesk.workers import core_count

_BATCH_SIZES = {"cpu": (1, 4), "cuda": (8, 32), "mps": (8, 32)}
_LARGEST_PIECE = 250
_WORKERS = "fork" if sys.platform == "linux" else "spawn"  # forked ones need not import torch


class _Files(Dataset[Tensor]):
    def __init__(self, paths: Sequence[Path], transform: Callable[[Image.Image], Tensor]) -> None:
        self._paths, self._transform = paths, transform

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> Tensor:
        path = self._paths[index]
        image = (
            Image.fromarray(pydicom.dcmread(path).pixel_array)
            if path.suffix == ".dcm"
            else Image.open(path)
        )
        return self._transform(image.convert("RGB"))


def _prepared(
    model: ModelFile, device: str, *augmentation: object
) -> tuple[nn.Module, transforms.Compose]:
    torch.set_num_threads(core_count())
    network, fed = model.network().to(device), model.card.preprocessing
    network.normalise = nn.Identity()  # type: ignore[assignment]
    steps = [
        transforms.Resize((fed.size, fed.size)),
        *augmentation,
        transforms.ToTensor(),
        transforms.Normalize(fed.mean, fed.std),
    ]
    return network, transforms.Compose(steps)


def screening_seconds(
    model: ModelFile,
    paths: Sequence[Path],
    out: Path,
    overlays: bool,
    device: str,
    batch: int | None,
) -> tuple[float, int]:
    """With its workers already started, at that `batch` size or else its best, and that size."""
    network, transform = _prepared(model, device)
    cam = GradCAM(network, list(network.get_submodule("encoders").children())) if overlays else None
    mean, std = (
        np.array(v, np.float32)
        for v in (model.card.preprocessing.mean, model.card.preprocessing.std)
    )
    times = []
    for size in [batch] if batch else _BATCH_SIZES[device]:
        loader = DataLoader(
            _Files(paths, transform),
            size,
            num_workers=core_count(),
            multiprocessing_context=_WORKERS,
            persistent_workers=True,
        )
        with torch.no_grad():
            network(next(iter(loader)).to(device))
        batches = iter(loader)  # waits for what the warm-up had fetched ahead
        started = time.perf_counter()
        with (out / "stock.csv").open("w", newline="") as file:
            for number, images in enumerate(batches):
                if cam:
                    maps = cam(images.to(device), [ClassifierOutputTarget(1)] * len(images))
                    logits = cam.outputs.detach()
                    for index, (image, heat) in enumerate(zip(images, maps, strict=True)):
                        shown = (image.permute(1, 2, 0).numpy() * std + mean).clip(0, 1)
                        Image.fromarray(show_cam_on_image(shown, heat, True)).save(
                            out / f"{number}-{index}.jpg"
                        )
                else:
                    with torch.inference_mode():
                        logits = network(images.to(device))
                csv.writer(file).writerows(logits.sigmoid().tolist())
        times.append((time.perf_counter() - started, size))
    return min(times)


def model_seconds(model: ModelFile, batch: int, device: str) -> float:
    """Eager float32 on a batch that is already on the device: the best of five."""
    network, size = model.network().to(device), model.card.preprocessing.size
    piece = min(batch, _LARGEST_PIECE)
    while True:
        try:
            images = torch.rand(piece, 3, size, size, device=device)
            return _best_of_five(network, images, batch)
        except torch.OutOfMemoryError:
            if not (piece := piece // 2):
                raise


def _best_of_five(network: nn.Module, images: Tensor, batch: int) -> float:
    times = []
    with torch.inference_mode():
        for _ in range(5):
            started = time.perf_counter()
            for start in range(0, batch, len(images)):
                network(images[: batch - start]).cpu()
            times.append(time.perf_counter() - started)
    return min(times)


def training_rate(model: ModelFile, folder: Path, batch: int, device: str) -> float:
    """Photographs a second in the second epoch of an ImageFolder loop."""
    augmentation = (
        transforms.RandomHorizontalFlip(),
        transforms.RandomAffine(15, (0.05, 0.05), (0.95, 1.05)),
        transforms.ColorJitter(0.2, 0.2),
    )
    network, transform = _prepared(model, device, *augmentation)
    data = datasets.ImageFolder(folder, transform)
    loader = DataLoader(
        data,
        batch,
        shuffle=True,
        num_workers=core_count(),
        multiprocessing_context=_WORKERS,
        persistent_workers=True,
    )
    optimiser = torch.optim.Adam(network.train().parameters(), 1e-3)
    for _ in range(2):
        started = time.perf_counter()
        for images, classes in loader:
            optimiser.zero_grad()
            loss = nn.functional.binary_cross_entropy_with_logits(
                network(images.to(device))[:, 0], classes.to(device).float()
            )
            loss.backward()
            optimiser.step()
            loss.item()
    return len(data) / (time.perf_counter() - started)

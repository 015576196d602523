"""One point of a training's curves."""

from pydantic import BaseModel


class Epoch(BaseModel):
    number: int
    seconds: float
    train_loss: float
    val: dict[str, float]
    """loss, accuracy, precision, recall, f1 and auroc."""

    def __str__(self) -> str:
        figures = ", ".join(f"{name} {value:.3f}" for name, value in self.val.items())
        return f"Epoch {self.number}: training loss {self.train_loss:.3f}; validation {figures}"

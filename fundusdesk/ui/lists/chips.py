"""A set of buttons of which one is chosen, each with a count."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from fundusdesk.ui.widgets.basics import Button


class Chips(dict[str, Button]):
    def __init__(self, names: Iterable[str], choose: Callable[[str], object]) -> None:
        super().__init__({name: Button(name, partial(choose, name), "chip") for name in names})
        for chip in self.values():
            chip.setCheckable(True)

    def show_counts(self, counts: Mapping[str, int], chosen: str) -> None:
        for name, count in counts.items():
            self[name].setText(
                f"{name} {count:,}" if count < 10_000 else f"{name} {count // 1000}k"
            )
            self[name].setChecked(name == chosen)

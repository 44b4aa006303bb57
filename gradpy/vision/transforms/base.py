"""What the transforms share, and those that only arrange others."""

from __future__ import annotations

import enum
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from gradpy.core.dtypes import float64
from gradpy.nn import Module
from gradpy.ops.random import rand
from gradpy.utils.data.sampler import permutation
from gradpy.vision.transforms.pixels import Image

__all__ = ["Compose", "Lambda", "RandomApply", "RandomChoice", "RandomOrder"]

Range = Sequence[float]  # the least and the greatest
Steps = Sequence[Callable[[Any], Any]]


def uniform(*ranges: Range) -> list[float]:
    """A number from each range. They come from the default generator, on cpu, so they never wait for the GPU."""
    draws = rand(len(ranges), dtype=float64, device="cpu").tolist()
    return [low + each * (high - low) for each, (low, high) in zip(draws, ranges)]


def up_to(*limits: int) -> list[int]:
    """An integer from zero up to and including each limit."""
    return [int(each) for each in uniform(*((0, limit + 1) for limit in limits))]


def happens(p: float) -> bool:
    return uniform((0, 1))[0] < p


def draw_sides(area: int, scale: Range, ratio: Range) -> tuple[int, int]:
    """Two sides that enclose a fraction `scale` of the area, the first `ratio` times the second."""
    fraction, log_ratio = uniform(scale, [math.log(each) for each in ratio])
    side, stretch = math.sqrt(area * fraction), math.exp(log_ratio / 2)
    return round(side * stretch), round(side / stretch)


def two(name: str, given: Any) -> Range:
    if not isinstance(given, Sequence) or len(given) != 2:
        kind = ValueError if isinstance(given, Sequence) else TypeError
        raise kind(f"{name} should be a sequence of two numbers, got {given!r}")
    return given


class Transform(Module):
    """A module, so that it can be part of an `nn.Sequential`."""

    _usual: ClassVar[dict[str, Any]] = {}  # values that its `repr` leaves out

    def extra_repr(self) -> str:
        values = ((name, getattr(self, name)) for name in self._shown)
        unusual = ((name, each) for name, each in values if name not in self._usual or each != self._usual[name])
        return ", ".join(f"{name}={each.value if isinstance(each, enum.Enum) else each}" for name, each in unusual)


class Sometimes(Transform):
    """Acts with probability `p`."""

    _shown: ClassVar[tuple[str, ...]] = ("p",)

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p


def _listing(owner: object, lines: Sequence[object]) -> str:
    return type(owner).__name__ + "(" + "".join(f"\n    {each}" for each in lines) + "\n)"


class Compose:
    """Applies the transforms one after another."""

    def __init__(self, transforms: Steps) -> None:
        self.transforms = transforms

    def __call__(self, img: Image) -> Any:
        for each in self.transforms:
            img = each(img)
        return img

    def __repr__(self) -> str:
        return _listing(self, self.transforms)


class RandomOrder(Compose):
    """Applies the transforms in a random order."""

    def __call__(self, img: Image) -> Any:
        return Compose([self.transforms[i] for i in permutation(len(self.transforms), None)])(img)


class RandomChoice(Compose):
    """Applies one of the transforms, chosen at random with the weights `p`."""

    def __init__(self, transforms: Steps, p: Sequence[float] | None = None) -> None:
        self.transforms, self.p = transforms, p

    def __call__(self, img: Image) -> Any:
        chooser = random.Random(*uniform((0, 1)))  # seeded by the default generator, as every other draw is
        return chooser.choices(self.transforms, self.p)[0](img)

    def __repr__(self) -> str:
        return f"{super().__repr__()}(p={self.p})"


class RandomApply(Transform):
    """Applies all the transforms with probability `p`, and otherwise none."""

    def __init__(self, transforms: Steps, p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, img: Image) -> Any:
        return Compose(self.transforms)(img) if happens(self.p) else img

    def __repr__(self) -> str:
        return _listing(self, [f"p={self.p}", *self.transforms])


class Lambda(Transform):
    """Applies a function."""

    def __init__(self, lambd: Callable[[Any], Any]) -> None:
        super().__init__()
        if not callable(lambd):
            raise TypeError(f"lambd should be callable, got {type(lambd).__name__}")
        self.lambd = lambd

    def forward(self, img: Image) -> Any:
        return self.lambd(img)

"""Has no models. Scripts often import it for an option that they leave off, so it imports."""

from typing import NoReturn

from gradpy.compat.version import TORCHVISION


def __getattr__(name: str) -> NoReturn:
    release = TORCHVISION.partition("+")[0]
    raise AttributeError(
        f"torchvision.models.{name} needs the real torchvision: pip install --no-deps torchvision==={release}"
    )

"""The ops and models in which a poor algorithm would show as a cliff."""

import architectures
import cliffs_images
import cliffs_sorting
from kernels import Kernel


def table(hardware: bool) -> dict[str, Kernel]:
    return cliffs_sorting.table(hardware) | cliffs_images.table(hardware) | architectures.table(hardware)

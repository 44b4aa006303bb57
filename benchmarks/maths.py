"""Linear algebra, Fourier transforms and function transforms."""

import factorisations
import spectra
import transforms
from kernels import Kernel

# On a software adapter, the most times PyTorch's time on the same processor.
TARGETS = {"solve, 1,024 of 16×16": 10, "cholesky 512×512": 10, "svd 256×256": 30, "fft of 4,096 points": 10}


def table(hardware: bool) -> dict[str, Kernel]:
    return factorisations.table(hardware) | spectra.table(hardware) | transforms.table(hardware)

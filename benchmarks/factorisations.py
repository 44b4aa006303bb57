"""Factorisations and solves, of one large matrix and of many small ones."""

from collections.abc import Callable
from typing import Any

from kernels import Kernel


def of_definite(function: Callable[..., Any]) -> Callable[..., Callable[[], Any]]:
    """The first matrices are made positive definite beforehand, so that both libraries agree on the result."""

    def make(lib: Any, a: Any, *others: Any) -> Callable[[], Any]:
        definite = a @ a.mT / a.shape[-1] + lib.eye(a.shape[-1], device=a.device)
        return lambda: function(lib.linalg, definite, *others)

    return make


def of_any(function: Callable[..., Any]) -> Callable[..., Callable[[], Any]]:
    return lambda lib, *tensors: lambda: function(lib.linalg, *tensors)


def table(hardware: bool) -> dict[str, Kernel]:
    """The vectors of `svd` and `eigh` are computed, but only the values are compared: the vectors' signs are open."""
    return {
        "solve, 1,024 of 16×16": Kernel(of_definite(lambda la, a, b: la.solve(a, b)), [(1024, 16, 16), (1024, 16)]),
        "cholesky 512×512": Kernel(of_definite(lambda la, a: la.cholesky(a)), [(512, 512)]),
        "svd 256×256": Kernel(of_any(lambda la, a: la.svd(a).S), [(256, 256)]),
        "svd, 10,000 of 3×3": Kernel(of_any(lambda la, a: la.svd(a).S), [(10_000, 3, 3)]),
        "eigh 256×256": Kernel(of_any(lambda la, a: la.eigh(a).eigenvalues), [(256, 256)]),
        "qr 512×256": Kernel(of_any(lambda la, a: la.qr(a).Q), [(512, 256)]),
        "inv 512×512": Kernel(of_definite(lambda la, a: la.inv(a)), [(512, 512)]),
    }

"""Runs a function on the GPU and on cpu, and compares its results and gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import gradpy
from gradpy import Tensor
from gradpy.check.outcome import Outcome, Status
from gradpy.core import pytree

Maker = Callable[[np.random.Generator], np.ndarray]
Input = tuple[int, ...] | list[Any] | Maker


class UnsuitableError(Exception):
    """A case raises this if it cannot be tried on the adapter."""


def normal(*shape: int) -> Maker:
    return lambda rng: rng.standard_normal(shape, np.float32)


def integers(low: int, high: int, *shape: int) -> Maker:
    return lambda rng: rng.integers(low, high, shape)


class Case:
    """A function of tensors that returns one or several.

    An input is a shape, which stands for random floats whose gradient is checked too, a list of values, or a `Maker`.
    A float may be off by `tolerance` times its own size plus that of a typical element, since sums cancel.
    With `relative`, only its own size counts. Integers must be equal.
    """

    def __init__(
        self, name: str, function: Callable[..., Any], *inputs: Input, tolerance: float = 1e-4, relative: bool = False
    ) -> None:
        self.name, self.function, self.inputs = name, function, inputs
        self.tolerance, self.relative = tolerance, relative

    def run(self) -> Outcome:
        try:
            actual, expected = self.results("gpu"), self.results("cpu")
        except UnsuitableError as reason:
            return Outcome(Status.SKIPPED, str(reason))
        for label in expected:
            try:
                self._compare(actual[label], expected[label])
            except AssertionError as difference:
                return Outcome(Status.WRONG, f"{label}: {difference}")
        return Outcome(Status.PASSED)

    def results(self, device: str) -> dict[str, np.ndarray]:
        rng = np.random.default_rng(0)
        gradpy.manual_seed(0)
        with gradpy.device(device):
            inputs = [_tensor(each, rng) for each in self.inputs]
            leaves = {f"gradient of input {i}": x for i, x in enumerate(inputs) if x.requires_grad}
            outputs = pytree.leaves(self.function(*inputs), Tensor)
            found = {f"result {i}": y for i, y in enumerate(outputs)}
            if leaves:
                roots = [y for y in outputs if y.requires_grad]
                upstream = [_tensor(normal(*y.shape), rng).to(y.dtype) for y in roots]
                found |= zip(leaves, gradpy.autograd.grad(roots, list(leaves.values()), upstream))
        return {label: each.numpy(force=True) for label, each in found.items()}

    def _compare(self, actual: np.ndarray, expected: np.ndarray) -> None:
        if np.array_equal(actual, expected):  # which is much quicker for the largest cases
            return
        rtol = 0.0 if expected.dtype.kind in "biu" else self.tolerance
        sizes = np.abs(expected[np.isfinite(expected)].astype(np.float64))
        atol = 0.0 if self.relative or not sizes.size else float(f"{rtol * sizes.mean():.2g}")
        gradpy.testing.assert_close(actual, expected, rtol=rtol, atol=atol, equal_nan=True)


def _tensor(source: Input, rng: np.random.Generator) -> Tensor:
    if isinstance(source, tuple):
        return gradpy.tensor(normal(*source)(rng), requires_grad=True)
    return gradpy.tensor(source if isinstance(source, list) else source(rng))

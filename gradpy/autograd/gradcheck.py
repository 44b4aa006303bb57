"""Compares the gradients that autograd computes with finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.autograd.batching import vmap
from gradpy.autograd.forward_ad import dual_level, make_dual, unpack_dual
from gradpy.autograd.gradients import grad
from gradpy.autograd.reference import ADVICE, Reference, count_of, held_by, outputs_of, shaped_like, values_of
from gradpy.core import dtypes
from gradpy.engine.grad_mode import enable_grad
from gradpy.ops.joining import stack

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]


class GradcheckError(RuntimeError):
    """A gradient check failed."""


@enable_grad()
def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float | None = None,
    rtol: float | None = None,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    fast_mode: bool = False,
    check_forward_ad: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_backward_ad: bool = True,
) -> bool:
    """Check the gradients of `func(*inputs)` for each input that requires one, and return True if they are right.

    Autograd runs on the inputs' own device and dtype; finite differences always run in float64 on cpu.
    `rtol` defaults to 1e-3, and `atol` to 1e-5, which below float64 grows with the largest gradient. For 16-bit
    floats both are wider. `fast_mode` compares one random projection of each Jacobian instead of every element.
    The `check_` options choose among reverse and forward mode, and whether each under `vmap` must equal a loop.
    """
    if not (check_backward_ad or check_forward_ad):
        raise AssertionError("Expected at least one of check_forward_ad or check_backward_ad to be True")
    args = _as_leaves(inputs)
    names = [f"input {i}" for i in range(len(args))]
    check = _Check(func, args, names, "output {}", eps, atol, rtol, nondet_tol)
    chosen = check_forward_ad, check_batched_grad, check_batched_forward_grad
    return check.run(fast_mode, raise_exception, check_backward_ad, *chosen)


@enable_grad()
def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Tensor | Sequence[Tensor] | None = None,
    *,
    eps: float = 1e-6,
    atol: float | None = None,
    rtol: float | None = None,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    fast_mode: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    check_batched_grad: bool = False,
) -> bool:
    """Like `gradcheck`, for the second derivatives: it checks the gradient of `func` as a function of the
    inputs and of `grad_outputs`, which has a tensor for each differentiable output and is random by default."""
    args = _as_leaves(inputs)
    if grad_outputs is None:
        rng, outputs = np.random.default_rng(1), filter(_tracked, outputs_of(func(*args)))
        grad_outputs = [_like(each, _weights(rng, count_of(each))).requires_grad_() for each in outputs]
    upstream = [_as_leaf(each) for each in outputs_of(grad_outputs)]

    def gradients(*given: Any) -> list[Tensor | None]:
        own, weights = given[: len(args)], given[len(args) :]
        outputs = list(filter(_tracked, outputs_of(func(*own))))
        found = iter(grad(outputs, list(filter(_tracked, own)), weights, create_graph=True, allow_unused=True))
        return [next(found) if _tracked(each) else None for each in own]

    names = [f"input {i}" for i in range(len(args))] + [f"grad_output {i}" for i in range(len(upstream))]
    check = _Check(gradients, args + upstream, names, "the gradient of input {}", eps, atol, rtol, nondet_tol)
    return check.run(fast_mode, raise_exception, check_rev_over_rev, check_fwd_over_rev, check_batched_grad, False)


def _tracked(value: Any) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _as_leaf(value: Any) -> Any:
    return value.detach().requires_grad_() if _tracked(value) and not value.is_leaf else value


def _as_leaves(inputs: Any) -> list[Any]:
    args = [_as_leaf(each) for each in outputs_of(inputs)]
    if not any(map(_tracked, args)):
        raise ValueError("a gradient check expects at least one input tensor with requires_grad=True")
    return args


def _like(tensor: Tensor, values: np.ndarray) -> Tensor:
    return tensor.new_tensor(shaped_like(tensor, values))


def _weights(rng: np.random.Generator, count: int) -> np.ndarray:
    """Random, and never so near zero as to hide an element."""
    return rng.choice([-1, 1], count) * rng.uniform(0.5, 1.5, count)


def _unit(count: int, index: int) -> np.ndarray:
    return np.eye(1, count, index)[0]


def _largest(values: np.ndarray) -> float:
    return np.abs(values[np.isfinite(values)]).max(initial=0)


def _worst(weights: np.ndarray, error: Callable[[np.ndarray], float]) -> int:
    """Bisect for the element that adds most to `error(weights)`."""
    positions = suspects = np.arange(len(weights))
    while len(suspects) > 1:
        halves = np.array_split(suspects, 2)
        errors = [abs(error(weights * np.isin(positions, half))) for half in halves]
        suspects = halves[np.argmax(errors)]  # NaN counts as the largest
    return int(suspects[0])


@dataclass
class _Check:
    """One check. Throughout, `o` numbers an output and `i` an input, and arrays are flat."""

    func: Callable[..., Any]
    inputs: list[Any]
    input_names: list[str]
    output_name: str
    eps: float
    atol: float | None
    rtol: float | None
    nondet_tol: float

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(0)  # its own, so that a check repeats and leaves the user's seed alone
        self.outputs = outputs_of(self.func(*self.inputs))
        tensors = {o: each for o, each in enumerate(self.outputs) if isinstance(each, Tensor)}
        if not tensors:
            raise TypeError(f"a gradient check needs a function that returns Tensors, got {self.outputs!r}")
        # If nothing was recorded, every slope must be zero. Otherwise the rest were detached on purpose.
        self.checked = [o for o, each in tensors.items() if each.requires_grad]
        self.checked = self.checked or [o for o, each in tensors.items() if each.dtype._inexact]
        self.varied = [i for i, each in enumerate(self.inputs) if _tracked(each) and each.numel()]
        self.narrow = any(not self.inputs[i].dtype._double for i in self.varied)
        # Outputs count too: under autocast they are coarser than the inputs.
        involved = [self.inputs[i] for i in self.varied] + [self.outputs[o] for o in self.checked]
        self.rounding = 2 * max((dtypes.finfo(each.dtype).eps for each in involved), default=0)
        held = list(held_by(self.func, set())) if self.narrow else []
        self.reference = Reference(self.func, self.inputs, held, self.eps)

    def run(
        self, fast: bool, raise_exception: bool, reverse: bool, forward: bool, batched: bool, batched_forward: bool
    ) -> bool:
        try:
            if self.narrow:
                self.compare_values()
            # Wide tolerances let one projection miss a wrong gradient too often.
            for i in self.varied * (4 if fast and self.rounding > 1e-3 else 1):
                if reverse:
                    (self.compare_projections if fast else self.compare_jacobians)(i)
                if forward:
                    self.compare_tangents(i, fast)
                for o in self.checked if batched else ():
                    self.compare_batched("backward", partial(self.pulled, o, i), self.outputs[o], o, i)
                for o in self.checked if batched_forward else ():
                    self.compare_batched("forward", partial(self.pushed, o, i), self.inputs[i], o, i)
        except GradcheckError:
            if raise_exception:
                raise
            return False
        return True

    def pulled(self, o: int, i: int, upstream: Tensor) -> Tensor:
        output, input = self.outputs[o], self.inputs[i]
        if not output.requires_grad:
            return input.new_zeros(input.shape)
        return grad(output, input, upstream, retain_graph=True, materialize_grads=True)[0]

    def pushed(self, o: int, i: int, direction: Tensor) -> Tensor:
        input, counter = self.inputs[i], self.inputs[i]._counter
        with dual_level():
            dual = make_dual(input, direction)
            try:
                input._counter = dual._counter  # so it has the tangent too, if a module or a closure holds it
                outputs = outputs_of(self.func(*[dual if x is input else x for x in self.inputs]))
                output, tangent = unpack_dual(outputs[o])
            finally:
                input._counter = counter
        return output.new_zeros(output.shape) if tangent is None else tangent

    def backward(self, o: int, i: int, upstream: np.ndarray) -> np.ndarray:
        return values_of(self.pulled(o, i, _like(self.outputs[o], upstream)))

    def compare_tangents(self, i: int, fast: bool) -> None:
        width = count_of(self.inputs[i])
        for direction in [_weights(self.rng, width) / width**0.5] if fast else np.eye(width):
            for o, numeric in self.slopes(i, direction).items():
                analytic = values_of(self.pushed(o, i, _like(self.inputs[i], direction)))
                if (wrong := self.differ(analytic, numeric, analytic)).any():
                    at = int(wrong.argmax())
                    raise GradcheckError(
                        f"Jacobian computed with forward mode mismatch for {self.pair(o, i)}.\nFor output element "
                        f"{_element(self.outputs[o], at)}, it gives {analytic[at]:.6g} and finite differences give "
                        f"{numeric[at]:.6g}."
                    )

    def compare_batched(self, name: str, product: Callable[[Tensor], Tensor], like: Tensor, o: int, i: int) -> None:
        vectors = [_like(like, _weights(self.rng, count_of(like))) for _ in range(2)]
        looped = values_of(stack([product(each) for each in vectors]))
        try:
            batched = values_of(vmap(product)(stack(vectors)))
        except RuntimeError as error:
            raise GradcheckError(f"Batched {name} gradients failed for {self.pair(o, i)}: {error}") from error
        if self.differ(batched, looped, looped).any():
            raise GradcheckError(f"Batched {name} gradients differ from a loop's for {self.pair(o, i)}")

    def slopes(self, i: int, direction: np.ndarray) -> dict[int, np.ndarray]:
        return self.reference.slopes(self.inputs[i], direction, self.checked)

    def differ(self, analytic: Any, numeric: Any, gradient: np.ndarray) -> np.ndarray:
        # Floats round in proportion to the terms that were summed, even where they cancel.
        atol = max(1e-5, self.rounding) * (1 + self.narrow * _largest(gradient)) if self.atol is None else self.atol
        return ~np.isclose(analytic, numeric, max(1e-3, self.rounding) if self.rtol is None else self.rtol, atol)

    def compare_values(self) -> None:
        """Finite differences mean nothing unless the reference is the same function, and really in float64."""
        expected = self.reference()
        for o in self.checked:
            name, here, there = self.output_name.format(o), values_of(self.outputs[o]), values_of(expected[o])
            if self.outputs[o].requires_grad and not expected[o].dtype._double:
                raise ValueError(f"{name} is {expected[o].dtype} even for float64 inputs. {ADVICE}")
            atol = max(1e-3, self.rounding) * (1 + _largest(there))
            wrong = ~np.isclose(here, there, max(1e-2, self.rounding), atol, equal_nan=True)
            if wrong.any():
                at = int(wrong.argmax())
                raise GradcheckError(
                    f"Value mismatch for {name} at {_element(self.outputs[o], at)}: {here[at]:.6g} in "
                    f"{self.outputs[o].dtype.name}, but {there[at]:.6g} in float64 on cpu. "
                    "A function that draws random numbers cannot be checked."
                )

    def random_backward(self, o: int, i: int) -> tuple[np.ndarray, np.ndarray]:
        """A random upstream gradient and what it gives, which must be the same twice."""
        upstream = _weights(self.rng, count_of(self.outputs[o]))
        first, second = self.backward(o, i, upstream), self.backward(o, i, upstream)
        if not np.allclose(first, second, 0, self.nondet_tol, equal_nan=True):
            raise GradcheckError(
                f"Backward is not reentrant for {self.pair(o, i)}: two runs differ by more than "
                f"nondet_tol={self.nondet_tol}"
            )
        return upstream, first

    def compare_jacobians(self, i: int) -> None:
        width = count_of(self.inputs[i])
        columns = [self.slopes(i, _unit(width, column)) for column in range(width)]
        for o in self.checked:
            upstream, gradient = self.random_backward(o, i)
            height = len(upstream)
            numeric = np.stack([column[o] for column in columns], 1)
            analytic = np.reshape([self.backward(o, i, _unit(height, row)) for row in range(height)], numeric.shape)
            wrong = np.argwhere(self.differ(analytic, numeric, analytic))
            if len(wrong):
                row, column = wrong[0]
                summary = f"{len(wrong)} of {numeric.size} elements differ"
                raise self.mismatch(o, i, row, column, analytic[row, column], numeric[row, column], summary)
            # Rows of zeros and ones cannot show a backward that, say, squares its upstream gradient.
            if self.differ(gradient, upstream @ analytic, np.abs(upstream) @ np.abs(analytic)).any():
                raise GradcheckError(f"Backward is not linear in the upstream gradient for {self.pair(o, i)}")

    def compare_projections(self, i: int) -> None:
        direction = _weights(self.rng, count_of(self.inputs[i]))
        direction /= np.linalg.norm(direction)
        for o, slope in self.slopes(i, direction).items():
            upstream, gradient = self.random_backward(o, i)
            analytic, numeric = gradient @ direction, upstream @ slope
            if self.differ(analytic, numeric, gradient):
                summary = f"a random projection is {analytic:.6g} by autograd and {numeric:.6g} by finite differences"
                raise self.mismatch(o, i, *self.locate(o, i, upstream, direction), summary)

    def locate(self, o: int, i: int, upstream: np.ndarray, direction: np.ndarray) -> tuple[int, int, float, float]:
        """The row, column and both values of an element that spoils a projection."""
        gradient = self.backward(o, i, upstream)
        column = _worst(direction, lambda u: gradient[u != 0] @ u[u != 0] - upstream @ self.slopes(i, u)[o])
        slope = self.slopes(i, _unit(len(direction), column))[o]
        row = _worst(upstream, lambda v: self.backward(o, i, v)[column] - v[v != 0] @ slope[v != 0])
        weighted = self.backward(o, i, upstream * _unit(len(upstream), row))
        return row, column, weighted[column] / upstream[row], slope[row]

    def pair(self, o: int, i: int) -> str:
        return f"{self.output_name.format(o)} with respect to {self.input_names[i]}"

    def mismatch(
        self, o: int, i: int, row: int, column: int, analytic: float, numeric: float, summary: str
    ) -> GradcheckError:
        return GradcheckError(
            f"Jacobian mismatch for {self.pair(o, i)}: {summary}.\nFor output element "
            f"{_element(self.outputs[o], row)} and input element {_element(self.inputs[i], column)}, "
            f"autograd gives {analytic:.6g} and finite differences give {numeric:.6g}."
        )


def _element(tensor: Tensor, flat: int) -> list[int]:
    return [int(each) for each in np.unravel_index(flat, (*tensor.shape, 2) if tensor.is_complex() else tensor.shape)]

"""Recurrence: the time steps of a recurrent layer. Sequences are held as rows, one batch of them after another.

A small layer runs many steps in one kernel. Otherwise a step takes two launches, a product and its gates, and so does
its gradient. The gradients of the weights are worked out for all steps at once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, cast

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history, tracked
from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Backend
from gradpy.core.layout import Layout, contiguous
from gradpy.engine.grad_mode import enable_grad, mode
from gradpy.engine.walk import walk
from gradpy.formula.expr import Value
from gradpy.formula.formula import Formula
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.concat import joined
from gradpy.primitives.copy import dense
from gradpy.primitives.matmul import matrix_product
from gradpy.primitives.pointwise import apply
from gradpy.primitives.record import Jointly

Results = tuple[Value, ...]


class Cell:
    """The pointwise part of a step, for a layer with this many `gates`.

    `forward` takes the input's share of each gate, the hidden state's share of each, and the state that is carried
    past the weights. It returns the next hidden and carried states. `backward` takes their gradients first, and
    returns a gradient for each argument of `forward`, or one for each gate where the two shares are only added.
    """

    def __init__(
        self, name: str, gates: int, forward: Callable[..., Results], backward: Callable[..., Results]
    ) -> None:
        self.gates, self._function = gates, forward
        self.forward = Formula(name, forward, 2 * gates + 1)
        # The hidden state has two gradients: as an output, and from the next step.
        self.backward = Formula(f"{name}_backward", lambda a, b, *rest: backward(a + b, *rest), 2 * gates + 4)
        self.backward_of_parts = Formula(  # where the second comes as one term for each gate
            f"{name}_backward", lambda a, *rest: backward(sum(rest[:gates], a), *rest[gates:]), 3 * gates + 3
        )
        self.share_gradients = (len(self.backward.outputs) - 1) // gates

    @cached_property
    def by_result(self) -> list[Formula]:
        """`forward` as formulas with one result, since only those have derivatives of their own."""
        name, arity = self.forward.name, len(self.forward.inputs)
        return [Formula(name, lambda *args, i=i: self._function(*args)[i], arity) for i in range(2)]


class Run(NamedTuple):
    """Consecutive time steps with one batch size. They are numbered in the order in which they run."""

    cell: Cell
    steps: int
    batch: int
    reverse: bool = False

    def rows(self, x: Array, start: int, end: int) -> Array:
        """The rows of some steps."""
        return _rows(x, self.steps - end if self.reverse else start, end - start, self.batch)

    def spans(self, backend: Backend, weight: Array) -> tuple[bool, list[tuple[int, int]]]:
        """Whether a kernel takes several steps, and the steps of each call."""
        most = (
            backend.fused.steps_at_once(self.cell.gates, self.steps, self.batch, weight.layout) if backend.fused else 0
        )
        starts = range(0, self.steps, most or 1)
        return most > 0, list(zip(starts, [*starts[1:], self.steps]))


def _rows(x: Array, first: int, count: int, batch: int) -> Array:
    return Array(x.storage, x.layout.slice(0, first * batch, count * batch))


def _gates(cell: Cell, *shares: Array) -> list[Array]:
    size = shares[0].layout.shape[1] // cell.gates
    return [Array(x.storage, x.layout.slice(1, gate * size, size)) for x in shares for gate in range(cell.gates)]


def _product(backend: Any, a: Array, b: Array, bias: Array | None, out: Array) -> None:
    if backend.fused:
        backend.fused.matmul(a, b, bias, out, whole=True)  # one launch
    else:
        backend.matmul(a, b, bias, out)


def recurrence(run: Run, *inputs: Tensor | None) -> tuple[Tensor, Tensor]:
    """From the input's share of the gates, the hidden and the carried state, a weight and perhaps a bias: the hidden
    state after each step, and the last carried one."""
    output, carried, *_ = bind(RECURRENCE, run.cell.forward.name, backend_of(inputs[0]), run, *inputs)  # type: ignore[arg-type]
    return output, carried


def _shape(run: Run, projected: Tensor, hidden: Tensor, carried: Tensor, *weights: Any) -> list[Layout]:
    """For the gradient, also the hidden state's share of the gates, what is carried between the steps, and the hidden
    state that each row started from. That is a copy, as the output may be written, and a single step needs none."""
    (dtype, (rows, width), _, _), size = projected._array.layout.fields, carried._array.layout.shape[1]
    shapes = (rows, size), (run.batch, size), (rows, width), (rows - run.batch, size), (rows * (run.steps > 1), size)
    return [contiguous(dtype, each) for each in shapes]


def _forward(backend: Any, outs: list[Array], run: Run, *inputs: Any) -> None:
    projected, hidden, carried, weight, bias = (None if each is None else dense(each) for each in inputs)
    assert projected and hidden and carried and weight
    (output, last, recurrent, carries, earlier), cell, first = outs, run.cell, hidden
    at_once, spans = run.spans(backend, weight)
    flipped = Array(weight.storage, weight.layout.permute((1, 0)))
    for start, end in spans:
        x, shares, out = (run.rows(each, start, end) for each in (projected, recurrent, output))
        after = last if end == run.steps else _rows(carries, end - 1, 1, run.batch)
        if at_once:
            between = _rows(carries, start, end - start - 1, run.batch)
            starts = [run.rows(earlier, start, end)] if run.steps > 1 else []
            backend.fused.recur(
                cell.forward, run.reverse, x, hidden, carried, weight, bias, [out, after, shares, between, *starts]
            )
        else:
            _product(backend, hidden, flipped, bias, shares)
            backend.pointwise(cell.forward, out.layout.dtype, [out, after], [*_gates(cell, x, shares), carried])
        hidden, carried = run.rows(output, end - 1, end), after
    if run.steps > 1 and not at_once:
        parts = [first, run.rows(output, 0, run.steps - 1)]
        for part, place in zip(parts, (run.rows(earlier, 0, 1), run.rows(earlier, 1, run.steps))):
            backend.pointwise(COPY, place.layout.dtype, [place], [part])


def _vjp(results: list[Tensor], run: Run, *inputs: Any) -> Jointly:
    return Jointly(inputs, _gradients, (run, *results[2:], *inputs))


RECURRENCE = Primitive("recurrence", shape=_shape, forward=_forward, vjp=_vjp, auxiliary=3)


def _gradients(grads: list[Any], wanted: Sequence[bool], run: Run, *saved: Any) -> Sequence[Any]:
    recurrent, carries, earlier, *inputs = saved
    if tracked(*grads, *inputs):
        return _differentiable_gradients(run, inputs, grads)
    projected, hidden, carried, weight, _ = inputs
    given = run, *grads, projected, recurrent, carried, carries, weight
    *shares, grad_hidden, grad_carried = bind(RECURRENCE_GRAD, run.cell.backward.name, backend_of(weight), *given)
    grad_weight = matrix_product(shares[-1], earlier if run.steps > 1 else hidden, flip_a=True) if wanted[3] else None
    return shares[0], grad_hidden, grad_carried, grad_weight, shares[-1]  # the walk sums the bias's


def _grad_shape(run: Run, *args: Any) -> list[Layout]:
    recurrent, carried, _, weight = (each._array.layout for each in args[3:])
    states = [contiguous(recurrent.dtype, (run.batch, size)) for size in (weight.shape[1], carried.shape[1])]
    return [contiguous(recurrent.dtype, recurrent.shape)] * run.cell.share_gradients + states


def _grad_forward(backend: Any, outs: list[Array], run: Run, *args: Any) -> None:
    grad_output, grad_carried, *saved = (None if each is None else dense(each) for each in args)
    (projected, recurrent, carried, carries, weight), cell, grad_hidden = cast(list[Array], saved), run.cell, None
    at_once, spans = run.spans(backend, weight)
    # A step's product is batched by gate, which keeps more threads busy. The next step adds up the parts.
    dtype, (_, width), _, _ = outs[-2].layout.fields
    size, parts = carried.layout.shape[1], list[Any]([0.0] * cell.gates)
    by_gate = contiguous(dtype._compute, (cell.gates, run.batch, width))
    for start, end in reversed(spans):
        x, shares, *results = (run.rows(each, start, end) for each in (projected, recurrent, *outs[:-2]))
        given, later = grad_output and run.rows(grad_output, start, end), grad_carried
        before = _rows(carries, start - 1, 1, run.batch) if start else carried
        grad_carried = backend.empty(outs[-1].layout) if start else outs[-1]
        if at_once:
            grads, grad_hidden = [given, grad_hidden, later], backend.empty(outs[-2].layout) if start else outs[-2]
            between, written = _rows(carries, start, end - start - 1, run.batch), [*results, grad_hidden, grad_carried]
            backend.fused.recur_grad(cell.backward, run.reverse, grads, x, shares, before, between, weight, written)
            continue
        operands = [given or 0.0, *parts, later or 0.0, *_gates(cell, x, shares), before]
        backend.pointwise(cell.backward_of_parts, dtype, [*_gates(cell, *results), grad_carried], operands)
        if not start:
            return _product(backend, results[-1], weight, None, outs[-2])
        gates, terms = results[-1].reshaped((run.batch, cell.gates, size)), backend.empty(by_gate)
        gates = Array(gates.storage, gates.layout.permute((1, 0, 2)))
        _product(backend, gates, weight.reshaped((cell.gates, size, width)), None, terms)
        parts = [Array(terms.storage, by_gate.select(0, gate)) for gate in range(cell.gates)]


RECURRENCE_GRAD = Primitive("recurrence_grad", shape=_grad_shape, forward=_grad_forward)


def composed(run: Run, projected: Tensor, hidden: Tensor, carried: Tensor, *weights: Any) -> tuple[Tensor, Tensor]:
    """`recurrence` in ops that can be differentiated any number of times."""
    outputs = []
    for x in projected.split([run.batch] * run.steps)[:: -1 if run.reverse else 1]:
        shares = x, matrix_product(hidden, weights[0], flip_b=True, bias=weights[1])
        args = (*(gate for each in shares for gate in each.chunk(run.cell.gates, 1)), carried)
        hidden, carried = (apply(each, *args) for each in run.cell.by_result)
        outputs.append(hidden)
    return joined("cat", outputs[:: -1 if run.reverse else 1], 0, False), carried


def _differentiable_gradients(run: Run, inputs: Sequence[Any], grads: Sequence[Any]) -> list[Tensor | None]:
    # Fresh views keep the inputs' gradients apart, where one input was computed from another.
    recording = mode.enabled
    with enable_grad():
        inputs = [None if each is None else each.view_as(each) for each in inputs]
        results = composed(run, *inputs)
    edges = [None if each is None else history(each) for each in inputs]
    roots = [(edge, grad) for x, grad in zip(results, grads) if grad is not None and (edge := history(x))]
    found = walk(roots, set(filter(None, edges)), retain_graph=True, create_graph=recording)
    return [edge and found.get(edge) for edge in edges]

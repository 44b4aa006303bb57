"""The time steps of recurrent layers. A step takes two launches, a product and its gates, and so does its gradient.

Whatever does not depend on the step before is done for all steps at once: the input's share of the gates, and the
gradients of the weights. Sequences are held as rows, one batch of them after another.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import tracked
from gradpy.autograd import gradients
from gradpy.autograd.function import Function
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, Value
from gradpy.formula.formula import Formula
from gradpy.nn.functional.linear import linear
from gradpy.ops.joining import cat
from gradpy.primitives import placement
from gradpy.primitives.pointwise import apply
from gradpy.primitives.update import update

State = tuple[Tensor, ...]  # the hidden state, and for an LSTM also the cell state
Results = tuple[Value, ...]


class Weights(NamedTuple):
    """The parameters of one layer in one direction."""

    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None = None
    bias_hh: Tensor | None = None
    weight_hr: Tensor | None = None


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
        self.share_gradients = (len(self.backward.outputs) - 1) // gates

    @cached_property
    def by_result(self) -> list[Formula]:
        """`forward` as formulas with one result, since only those have derivatives of their own."""
        name, arity = self.forward.name, len(self.forward.inputs)
        return [Formula(name, lambda *args, i=i: self._function(*args)[i], arity) for i in range(2)]

    def apart(self, *shares: Tensor) -> list[Tensor]:
        return [gate for each in shares for gate in each.chunk(self.gates, 1)]


def _plain(name: str, activation: Callable[[Expr], Expr], chain: Callable[[Expr, Expr], Expr]) -> Cell:
    """`chain` takes the activation's gradient and result. Nothing needs carrying."""
    return Cell(
        name,
        1,
        lambda x, h, carried: (activation(x + h), carried),
        lambda grad, grad_carried, x, h, carried: (chain(grad, activation(x + h)), grad_carried),
    )


def _lstm_gates(*shares: Expr) -> tuple[Expr, ...]:
    i, f, g, o = (x + h for x, h in zip(shares[:4], shares[4:]))
    return s.sigmoid(i), s.sigmoid(f), s.tanh(g), s.sigmoid(o)


def _lstm(*args: Expr) -> Results:
    i, f, g, o = _lstm_gates(*args[:-1])
    cell = f * args[-1] + i * g
    return o * s.tanh(cell), cell


def _lstm_backward(grad_h: Expr, grad_c: Expr, *args: Expr) -> Results:
    (i, f, g, o), c = _lstm_gates(*args[:-1]), args[-1]
    shown = s.tanh(f * c + i * g)
    grad = grad_c + grad_h * o * (1 - shown * shown)
    grad_o = grad_h * shown * o * (1 - o)
    return grad * g * i * (1 - i), grad * c * f * (1 - f), grad * i * (1 - g * g), grad_o, grad * f


def _gru_gates(xr: Expr, xz: Expr, xn: Expr, hr: Expr, hz: Expr, hn: Expr) -> tuple[Expr, ...]:
    reset = s.sigmoid(xr + hr)
    return reset, s.sigmoid(xz + hz), s.tanh(xn + reset * hn)


def _gru(*args: Expr) -> Results:
    _, keep, new = _gru_gates(*args[:-1])
    hidden = new + keep * (args[-1] - new)
    return hidden, hidden


def _gru_backward(grad_h: Expr, grad_carried: Expr, *args: Expr) -> Results:
    (reset, keep, new), (hn, h), grad = _gru_gates(*args[:-1]), args[-2:], grad_h + grad_carried
    grad_n = grad * (1 - keep) * (1 - new * new)
    grad_r = grad_n * hn * reset * (1 - reset)
    grad_z = grad * (h - new) * keep * (1 - keep)
    return grad_r, grad_z, grad_n, grad_r, grad_z, grad_n * reset, grad * keep


CELLS = {
    "RNN_TANH": _plain("rnn_tanh", s.tanh, lambda grad, y: grad * (1 - y * y)),
    "RNN_RELU": _plain("rnn_relu", s.relu, lambda grad, y: s.where(y <= 0, 0, grad)),
    "LSTM": Cell("lstm", 4, _lstm, _lstm_backward),
    "GRU": Cell("gru", 3, _gru, _gru_backward),
}


def plain_mode(nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise ValueError(f"Unknown nonlinearity {nonlinearity!r}. Select from 'tanh' or 'relu'.")
    return f"RNN_{nonlinearity.upper()}"


class Run(NamedTuple):
    """Consecutive time steps with one batch size."""

    cell: Cell
    steps: int
    batch: int
    reverse: bool = False

    def apply(self, projected: Tensor, state: State, weights: Weights) -> tuple[Tensor, State]:
        """The output rows and the last state, from the input's share of the gates. `weight_hr` needs a single step."""
        output, carried = recurrent_steps(self, projected, state[0], state[-1], weights.weight_hh, weights.bias_hh)
        if weights.weight_hr is not None:
            output = linear(output, weights.weight_hr)
        last = output if self.steps == 1 else output.narrow(0, 0 if self.reverse else -self.batch, self.batch)
        return output, (last, carried)[: len(state)]

    def by_step(self, rows: Tensor) -> tuple[Tensor, ...]:
        """The rows of each step, in the order in which the steps run."""
        return rows.split([self.batch] * self.steps)[:: -1 if self.reverse else 1]

    def joined(self, parts: Sequence[Tensor]) -> Tensor:
        """Undo `by_step`."""
        return cat(parts[:: -1 if self.reverse else 1])

    def earlier(self, first: Tensor, output: Tensor) -> Tensor:
        """The hidden state that each row started from."""
        if self.steps == 1:
            return first
        return self.joined([first, output.narrow(0, self.batch if self.reverse else 0, len(output) - self.batch)])

    def composed(self, projected: Tensor, hidden: Tensor, carried: Tensor, *weights: Tensor) -> State:
        """What `_Fused` computes, in ops that can be differentiated any number of times."""
        outputs = []
        for x in self.by_step(projected):
            args = (*self.cell.apart(x, linear(hidden, *weights)), carried)
            hidden, carried = (apply(each, *args) for each in self.cell.by_result)
            outputs.append(hidden)
        return self.joined(outputs), carried


@overridable
def recurrent_steps(run: Run, projected: Tensor, *others: Tensor | None) -> State:
    """One op, so that autocast casts the state and the weights once."""
    return _Fused.apply(run, *placement.together(run.cell.forward.name, projected, *others))


class _Fused(Function):
    @staticmethod
    def forward(ctx: Any, run: Run, *inputs: Tensor) -> State:
        projected, first, carried, weight, bias = inputs
        output, hidden = carried.new_empty(len(projected), carried.shape[1]), first
        history: list[Tensor] = []
        for x, out in zip(run.by_step(projected), run.by_step(output)):
            recurrent, before = linear(hidden, weight, bias), carried
            hidden, carried = out, carried.new_empty(carried.shape)
            update(run.cell.forward, (hidden, carried), *run.cell.apart(x, recurrent), before)
            history += recurrent, before
        ctx.run = run
        ctx.save_for_backward(*inputs, run.earlier(first, output), *history)  # not the output, which may be written
        return output, carried

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor, grad_carried: Tensor) -> tuple[Tensor | None, ...]:
        run, cell, saved = ctx.run, ctx.run.cell, ctx.saved_tensors
        (projected, _, _, weight, bias), earlier, history = saved[:5], saved[5], list(saved[6:])
        if tracked(grad_output, grad_carried, *(each for each in saved[:5] if each is not None)):
            return None, *_differentiable_gradients(run, saved[:5], (grad_output, grad_carried))
        shares = [projected.new_empty(projected.shape) for _ in range(cell.share_gradients)]
        grad_hidden = grad_carried.new_zeros(grad_carried.shape)  # the last step has no next one
        steps = zip(*map(run.by_step, (projected, grad_output.contiguous(), *shares)))
        for x, grad, *results in reversed(list(steps)):
            before, recurrent = history.pop(), history.pop()
            args = (grad, grad_hidden, grad_carried, *cell.apart(x, recurrent), before)
            grad_carried = before.new_empty(before.shape)
            update(cell.backward, (*cell.apart(*results), grad_carried), *args)
            grad_hidden = results[-1] @ weight
        grad_weight = shares[-1].T @ earlier if weight.requires_grad else None
        grad_bias = shares[-1].sum(0) if bias is not None and bias.requires_grad else None
        return None, shares[0], grad_hidden, grad_carried, grad_weight, grad_bias


def _differentiable_gradients(run: Run, inputs: Sequence[Any], grads: State) -> list[Tensor | None]:
    # Fresh views keep the inputs' gradients apart, where one input was computed from another.
    inputs = [None if each is None else each.view_as(each) for each in inputs]
    wanted = [each is not None and each.requires_grad for each in inputs]
    chosen = [each for each, want in zip(inputs, wanted) if want]
    found = iter(gradients.grad(run.composed(*inputs), chosen, grads, create_graph=True))
    return [next(found) if want else None for want in wanted]

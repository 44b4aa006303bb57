"""The gates of recurrent layers. The input's share of them is worked out for all time steps at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.nn.functional.linear import linear
from gradpy.primitives import placement
from gradpy.primitives.recurrence import Cell, Results, Run, recurrence

State = tuple[Tensor, ...]  # the hidden state, and for an LSTM also the cell state


class Weights(NamedTuple):
    """The parameters of one layer in one direction."""

    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None = None
    bias_hh: Tensor | None = None
    weight_hr: Tensor | None = None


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


def run_steps(run: Run, projected: Tensor, state: State, weights: Weights) -> tuple[Tensor, State]:
    """The output rows and the last state, from the input's share of the gates. `weight_hr` needs a single step."""
    output, carried = recurrent_steps(run, projected, state[0], state[-1], weights.weight_hh, weights.bias_hh)
    if weights.weight_hr is not None:
        output = linear(output, weights.weight_hr)
    last = output if run.steps == 1 else output.narrow(0, 0 if run.reverse else -run.batch, run.batch)
    return output, (last, carried)[: len(state)]


@overridable
def recurrent_steps(run: Run, projected: Tensor, *others: Tensor | None) -> State:
    """One op, so that autocast casts the state and the weights once."""
    return recurrence(run, *placement.together(run.cell.forward.name, projected, *others))

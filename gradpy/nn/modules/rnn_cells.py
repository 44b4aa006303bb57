"""Recurrent layers that take one time step a call, and what they share with those that take a sequence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.core.shapes import Shape
from gradpy.nn import init
from gradpy.nn.functional.recurrence import CELLS, Run, State, Weights, plain_mode
from gradpy.nn.modules.module import Module
from gradpy.nn.modules.options import changed
from gradpy.nn.parameter import Parameter
from gradpy.ops.aliasing import standalone
from gradpy.ops.creation import empty
from gradpy.ops.products import linear

__all__ = ["GRUCell", "LSTMCell", "RNNCell", "RNNCellBase"]


class Recurrent(Module):
    """Holds sets of `Weights`, told apart by a suffix to their names, and checks inputs and states."""

    def __init__(self, mode: str, input_size: int, hidden_size: int, bias: bool) -> None:
        super().__init__()
        self.mode, self.input_size, self.hidden_size, self.bias = mode, input_size, hidden_size, bias

    def reset_parameters(self) -> None:
        """Draw every parameter uniformly from within `1 / sqrt(hidden_size)` of zero."""
        bound = 1 / math.sqrt(self.hidden_size or 1)
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def _add_weights(self, suffix: str, input_size: int, proj_size: int, **factory: Any) -> None:
        rows = CELLS[self.mode].gates * self.hidden_size
        shapes: dict[str, Shape] = {"weight_ih": (rows, input_size), "weight_hh": (rows, proj_size or self.hidden_size)}
        if self.bias:
            shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)}
        if proj_size:
            shapes["weight_hr"] = (proj_size, self.hidden_size)
        for name, shape in shapes.items():
            self.register_parameter(name + suffix, Parameter(empty(shape, **factory)))

    def _weights(self, suffix: str) -> Weights:
        return Weights._make(getattr(self, name + suffix, None) for name in Weights._fields)

    def _check_input(self, input: Tensor, rank: int) -> None:
        """`rank` is that of a batch."""
        name = type(self).__name__
        if input.ndim not in (rank - 1, rank):
            raise ValueError(f"{name}: expected input to be {rank - 1}D or {rank}D, got shape {list(input.shape)}")
        if input.shape[-1] != self.input_size:
            raise RuntimeError(
                f"{name}: input.size(-1) must be equal to input_size {self.input_size}, got shape {list(input.shape)}"
            )

    def _initial_state(self, hx: Any, shapes: Sequence[Shape], like: Tensor) -> State:
        """`hx` as a tuple of tensors with these shapes, or zeros."""
        if hx is None:
            return tuple(like.new_zeros(shape) for shape in shapes)
        state = (hx,) if isinstance(hx, Tensor) else tuple(hx)
        if [each.shape for each in state] != list(shapes):
            wanted, got = (" and ".join(str(list(each)) for each in all) for all in (shapes, [x.shape for x in state]))
            raise RuntimeError(f"{type(self).__name__}: expected a hidden state of shape {wanted}, got {got}")
        return state


class RNNCellBase(Recurrent):
    """The base of `RNNCell`, `LSTMCell` and `GRUCell`."""

    mode: str

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__(self.mode, input_size, hidden_size, bias)
        self._add_weights("", input_size, 0, device=device, dtype=dtype)
        if not bias:
            self.register_parameter("bias_ih", None)
            self.register_parameter("bias_hh", None)
        self.reset_parameters()

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        self._check_input(input, 2)
        weights, batched = self._weights(""), input.ndim == 2
        shapes = [(*input.shape[:-1], self.hidden_size)] * (2 if self.mode == "LSTM" else 1)
        state = self._initial_state(hx, shapes, weights.weight_hh)
        if not batched:
            input, state = input.unsqueeze(0), tuple(each.unsqueeze(0) for each in state)
        projected = linear(input, weights.weight_ih, weights.bias_ih)
        _, state = Run(CELLS[self.mode], 1, len(input)).apply(projected, state, weights)
        if not batched:
            state = tuple(standalone(each.squeeze(0)) for each in state)
        return state if self.mode == "LSTM" else state[0]

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}{changed(self, bias=True)}"


class RNNCell(RNNCellBase):
    """One step of an `RNN`: `h = cell(input, h)`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        self.mode, self.nonlinearity = plain_mode(nonlinearity), nonlinearity
        super().__init__(input_size, hidden_size, bias, device, dtype)

    def extra_repr(self) -> str:
        return super().extra_repr() + changed(self, nonlinearity="tanh")


class LSTMCell(RNNCellBase):
    """One step of an `LSTM`: `h, c = cell(input, (h, c))`."""

    mode = "LSTM"


class GRUCell(RNNCellBase):
    """One step of a `GRU`: `h = cell(input, h)`."""

    mode = "GRU"

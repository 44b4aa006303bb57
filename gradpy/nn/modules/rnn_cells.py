"""Recurrent layers that take one time step a call."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.nn.functional.linear import linear
from gradpy.nn.functional.rnn import CELLS, Run, plain_mode, run_steps
from gradpy.nn.modules.options import changed
from gradpy.nn.modules.recurrent import Recurrent

__all__ = ["GRUCell", "LSTMCell", "RNNCell", "RNNCellBase"]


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
        _, state = run_steps(Run(CELLS[self.mode], 1, len(input)), projected, state, weights)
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

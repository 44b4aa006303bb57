"""Recurrent layers over whole sequences. A padded batch runs as a packed one whose lengths are all equal."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.nn import functional as F
from gradpy.nn.functional.dropout import check_probability
from gradpy.nn.functional.rnn import CELLS, Run, State, Weights, plain_mode, run_steps
from gradpy.nn.modules.options import changed
from gradpy.nn.modules.recurrent import Recurrent
from gradpy.nn.utils.rnn import PackedSequence
from gradpy.ops.joining import cat, stack

__all__ = ["GRU", "LSTM", "RNN", "RNNBase"]


class RNNBase(Recurrent):
    """The base of `RNN`, `LSTM` and `GRU`.

    The input has shape (steps, batch, input_size), may lack the batch, or is a `PackedSequence`. A state has
    shape (layers * directions, batch, hidden_size), whatever `batch_first` is, and defaults to zeros.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__(mode, input_size, hidden_size, bias)
        self.num_layers, self.batch_first, self.dropout = num_layers, batch_first, float(dropout)
        self.bidirectional, self.proj_size = bidirectional, proj_size
        self._check_options()
        self._directions = ("", "_reverse") if bidirectional else ("",)
        for layer in range(num_layers):
            width = len(self._directions) * (proj_size or hidden_size) if layer else input_size
            for direction in self._directions:
                self._add_weights(f"_l{layer}{direction}", width, proj_size, device=device, dtype=dtype)
        self.reset_parameters()

    def _check_options(self) -> None:
        for name in "input_size", "hidden_size", "num_layers":
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be greater than zero, got {getattr(self, name)}")
        for name in "bias", "batch_first":  # a number here is a misplaced dropout
            if not isinstance(getattr(self, name), bool):
                raise TypeError(f"{name} should be a bool, got {getattr(self, name)!r}")
        if self.proj_size and self.mode != "LSTM":
            raise ValueError("proj_size is only supported for LSTM, not RNN or GRU")
        if not 0 <= self.proj_size < self.hidden_size:
            raise ValueError(f"proj_size must be from 0 to below hidden_size {self.hidden_size}, got {self.proj_size}")
        check_probability(self.dropout)
        if self.dropout and self.num_layers == 1:
            warnings.warn(f"dropout={self.dropout} acts between layers, so num_layers=1 gets none", stacklevel=4)

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters of each layer and direction."""
        suffixes = [f"_l{layer}{direction}" for layer in range(self.num_layers) for direction in self._directions]
        return [[each for each in self._weights(suffix) if each is not None] for suffix in suffixes]

    @property
    def _all_weights(self) -> list[list[str]]:
        """The names of `all_weights`. Scripts walk these to set the forget gate's bias."""
        names = {id(each): name for name, each in self.named_parameters()}
        return [[names[id(each)] for each in layer if id(each) in names] for layer in self.all_weights]

    def flatten_parameters(self) -> None:
        """Do nothing: the kernels read the parameters wherever they are."""

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        output, state = self._packed(input, hx) if isinstance(input, PackedSequence) else self._padded(input, hx)
        return output, state if self.mode == "LSTM" else state[0]

    def _padded(self, input: Tensor, hx: Any) -> tuple[Any, State]:
        self._check_input(input, 3)
        if input.ndim == 2:
            state = tuple(each.unsqueeze(1) for each in self._start(hx))
            output, state = self._layers(input, [1] * len(input), state)
            return output, tuple(standalone(each.squeeze(1)) for each in state)
        if self.batch_first:
            input = input.transpose(0, 1)
        steps, batch, _ = input.shape
        output, state = self._layers(input.flatten(0, 1), [batch] * steps, self._start(hx, batch))
        output = output.view(steps, batch, output.shape[1])
        return standalone(output.transpose(0, 1) if self.batch_first else output), state

    def _packed(self, input: PackedSequence, hx: Any) -> tuple[Any, State]:
        if input.data.ndim != 2:
            raise RuntimeError(f"{type(self).__name__}: packed data must be 2D, got shape {list(input.data.shape)}")
        self._check_input(input.data, 2)
        sizes = input.batch_sizes.tolist()
        state = self._start(hx, sizes[0])
        output, state = self._layers(input.data, sizes, state if hx is None else _reorder(state, input.sorted_indices))
        return input._replace(data=output), _reorder(state, input.unsorted_indices)

    def _start(self, hx: Any, *batch: int) -> State:
        widths = (self.proj_size or self.hidden_size, self.hidden_size) if self.mode == "LSTM" else (self.hidden_size,)
        shapes = [(self.num_layers * len(self._directions), *batch, width) for width in widths]
        return self._initial_state(hx, shapes, self.weight_hh_l0)

    def _layers(self, rows: Tensor, sizes: list[int], state: State) -> tuple[Tensor, State]:
        """Run every layer over packed rows, `sizes[t]` of them at step `t`."""
        if not sizes:
            raise RuntimeError(f"{type(self).__name__}: expected a sequence of at least one step")
        if not dtypes.alike(rows.dtype, self.weight_ih_l0.dtype):
            raise ValueError(f"{type(self).__name__}: input is {rows.dtype}, but weights are {self.weight_ih_l0.dtype}")
        starts, ends = zip(*(each.unbind() for each in state)), []
        for layer in range(self.num_layers):
            if layer:
                rows = F.dropout(rows, self.dropout, self.training)
            outputs = []
            for direction in self._directions:
                weights = self._weights(f"_l{layer}{direction}")
                output, end = _sweep(self.mode, rows, sizes, next(starts), weights, reverse=bool(direction))
                outputs.append(output)
                ends.append(end)
            rows = _joined(outputs, 1)
        return rows, tuple(stack(each) for each in zip(*ends))

    def extra_repr(self) -> str:
        options = changed(self, proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False)
        return f"{self.input_size}, {self.hidden_size}{options}"


def _reorder(state: State, order: Tensor | None) -> State:
    return state if order is None else tuple(each.index_select(1, order) for each in state)


def _sweep(
    mode: str, rows: Tensor, sizes: list[int], start: State, weights: Weights, reverse: bool
) -> tuple[Tensor, State]:
    """One layer in one direction: its output rows, and the last state of each sequence."""
    order = slice(None, None, -1 if reverse else 1)
    groups = itertools.groupby(sizes) if weights.weight_hr is None else ((size, [size]) for size in sizes)
    runs = [Run(CELLS[mode], len(list(steps)), size, reverse) for size, steps in groups]
    projected = F.linear(rows, weights.weight_ih, weights.bias_ih)
    parts = projected.split([run.steps * run.batch for run in runs]) if len(runs) > 1 else (projected,)
    state = start if sizes[order][0] == sizes[0] else tuple(each[: sizes[order][0]] for each in start)
    outputs: list[Tensor] = []
    ended: list[State] = []
    for run, part in zip(runs[order], parts[order]):
        size, live = run.batch, len(state[0])
        if size < live:  # the shortest sequences are over
            state, rest = zip(*(each.split([size, live - size]) for each in state))
            ended.insert(0, rest)
        elif size > live:  # going backward, shorter ones begin
            state = tuple(cat([each, first[live:size]]) for each, first in zip(state, start))
        output, state = run_steps(run, part, state, weights)
        outputs.append(output)
    return _joined(outputs[order]), tuple(_joined(each) for each in zip(state, *ended))


def _joined(parts: Sequence[Tensor], dim: int = 0) -> Tensor:
    return parts[0] if len(parts) == 1 else cat(parts, dim)


class RNN(RNNBase):
    """Elman layers, with tanh or ReLU: `output, h = rnn(input, h)`. The other options are those of `RNNBase`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(plain_mode(nonlinearity), input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    """Long short-term memory layers: `output, (h, c) = lstm(input, (h, c))`. The options are those of `RNNBase`."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", input_size, hidden_size, *args, **kwargs)


class GRU(RNNBase):
    """Layers of gated recurrent units: `output, h = gru(input, h)`. The options are those of `RNNBase`."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", input_size, hidden_size, *args, **kwargs)

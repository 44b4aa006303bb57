"""What recurrent layers share, whether they take one step a call or a whole sequence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape
from gradpy.nn import init
from gradpy.nn.functional.rnn import CELLS, State, Weights
from gradpy.nn.modules.module import Module
from gradpy.nn.parameter import Parameter
from gradpy.ops.creation import empty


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
            zeros = {shape: like.new_zeros(shape) for shape in set(shapes)}
            return tuple(zeros[shape] for shape in shapes)
        state = (hx,) if isinstance(hx, Tensor) else tuple(hx)
        given = [each.shape for each in state]
        if given != list(shapes):
            wanted, got = (" and ".join(str(list(each)) for each in group) for group in (shapes, given))
            raise RuntimeError(f"{type(self).__name__}: expected a hidden state of shape {wanted}, got {got}")
        return state

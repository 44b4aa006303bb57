"""SparseAdam."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import formula
from gradpy.ops.sparse_tensor import SparseTensor
from gradpy.optim.composed import ComposedOptimizer
from gradpy.optim.counting import Step, unbiased
from gradpy.optim.fused import require_betas
from gradpy.optim.optimizer import Group, Params, State


@formula()
def _sparse_adam(
    param: Expr, mean: Expr, square: Expr, grad: Expr, touched: Expr,
    step: Expr, lr: Expr, gain1: Expr, gain2: Expr, eps: Expr, sign: Expr,
) -> tuple[Expr, ...]:  # fmt: skip
    new_mean = mean + gain1 * (sign * grad - mean)
    new_square = square + gain2 * (grad * grad - square)
    rate = lr * s.sqrt(unbiased(gain2, step)) / unbiased(gain1, step)
    new = param - rate * (new_mean / (s.sqrt(new_square) + eps)), new_mean, new_square
    return tuple(s.where(touched, *pair) for pair in zip(new, (param, mean, square)))


class SparseAdam(ComposedOptimizer):
    """Adam for embeddings: a step changes only the rows that its gradient touches, and only their running means.

    `backward` gives dense gradients here, whose rows count as touched unless they are all zeros.
    """

    _trademark = "betas"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps, "maximize": maximize})

    def state_dict(self) -> dict[str, Any]:
        """As in PyTorch, this optimizer's counts of steps are ints."""
        result = super().state_dict()
        for number, state in result["state"].items():
            if "step" in state:
                result["state"][number] = state | {"step": int(state["step"])}
        return result

    def _check(self, group: Group) -> None:
        require_betas(group)
        if not (self.defaults["lr"] > 0 and group["lr"] >= 0 and group["eps"] > 0):  # a schedule may reach 0
            raise ValueError(f"Invalid lr or eps: {group['lr']} and {group['eps']}. They must be above 0.")

    def _shapes(self, param: Tensor) -> dict[str, Shape]:
        return {"exp_avg": param.shape, "exp_avg_sq": param.shape}

    def _numbers(self, group: Group, step: Step) -> Sequence[Any]:
        beta1, beta2 = group["betas"]
        options = group["lr"], 1 - beta1, 1 - beta2, group["eps"], -1 if group["maximize"] else 1
        return step.count(), *map(float, options)

    def _move(self, group: Group, param: Tensor, grad: Tensor, state: State, *numbers: Any) -> None:
        if isinstance(grad, SparseTensor):
            indices, dims = grad.indices(), grad.sparse_dim()
            touched = param.new_zeros(*grad.shape[:dims], *[1] * (grad.ndim - dims))
            touched[tuple(indices)], grad = 1, grad.to_dense()
        else:
            touched = grad.any(tuple(range(1, grad.ndim)), True) if grad.ndim > 1 else grad != 0
        self._write(_sparse_adam, [param, state["exp_avg"], state["exp_avg_sq"]], grad, touched, *numbers)

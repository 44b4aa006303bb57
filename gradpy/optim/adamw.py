"""AdamW."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.optim.adam import Adam
from gradpy.optim.optimizer import Group, Params


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameters directly, instead of adding to their gradients."""

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, amsgrad, foreach=foreach, maximize=maximize, capturable=capturable,
            differentiable=differentiable, fused=fused, decoupled_weight_decay=True,
        )  # fmt: skip

    def _complete(self, group: Group) -> None:
        group["decoupled_weight_decay"] = True  # even in a group that Adam saved
        super()._complete(group)

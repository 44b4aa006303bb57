"""Limited-memory BFGS."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.dtypes import accumulator
from gradpy.engine.grad_mode import enable_grad, no_grad
from gradpy.ops.complex import view_as_real
from gradpy.ops.joining import cat
from gradpy.optim.line_search import Point, strong_wolfe
from gradpy.optim.optimizer import Optimizer, Params, State, follow

_LEAST_CURVATURE = 1e-10  # a flatter pair would make the estimate of the inverse Hessian blow up


class LBFGS(Optimizer):
    """A quasi-Newton method for one group of parameters. Each `step` makes up to `max_iter` updates.

    It calls its closure many times, and waits for the GPU at every update. For 16-bit parameters it
    works in float32.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        if not lr >= 0:
            raise ValueError(f"Invalid learning rate: {lr}")
        defaults = {
            "lr": lr, "max_iter": max_iter, "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad, "tolerance_change": tolerance_change, "history_size": history_size,
            "line_search_fn": line_search_fn,
        }  # fmt: skip
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS takes one parameter group")

    @no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """`closure` clears the gradients, computes them, and returns the loss. Its first result is returned."""
        if closure is None:
            raise TypeError("LBFGS.step needs a closure that computes the loss and its gradients")
        options, state = self.param_groups[0], self.state[self._params()[0]]
        if options["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError(f"line_search_fn must be None or 'strong_wolfe', got {options['line_search_fn']!r}")
        state.setdefault("n_iter", 0)
        state.setdefault("func_evals", 0)
        budget, least = state["func_evals"] + options["max_eval"], options["tolerance_change"]
        first, grad = self._evaluate(closure)
        loss = float(first)
        if "d" in state and (state["d"].device, state["d"].dtype) != (grad.device, grad.dtype):
            rounded = state["d"].dtype._narrow_float  # by `load_state_dict`, so the scales may have overflowed
            follow(state, grad)
            if rounded:
                pairs = list(zip(state["old_dirs"], state["old_stps"]))
                state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
                for change, move in pairs:
                    _remember(state, change, move, options["history_size"])
        for left in reversed(range(options["max_iter"])):
            if grad.abs().max() <= options["tolerance_grad"]:
                break
            direction = _direction(state, grad, options["history_size"])
            # Nothing is known of the curvature at first, so that update is kept short.
            length = float(options["lr"]) * (1 if state["n_iter"] else min(1, 1 / float(grad.abs().sum())))
            state.update(n_iter=state["n_iter"] + 1, d=direction, t=length, prev_flat_grad=grad, prev_loss=loss)
            if (slope := float(grad.dot(direction))) > -least:
                break
            if options["line_search_fn"]:
                probe = partial(self._probe, closure, direction)
                shortest = 1e-9 / float(direction.abs().max())
                best = strong_wolfe(probe, Point(0, loss, slope, grad), length, shortest, budget - state["func_evals"])
                state["t"], loss, grad = best.length, best.loss, best.grad
            self._move(direction, state["t"])
            if left and not options["line_search_fn"]:
                value, grad = self._evaluate(closure)
                loss = float(value)
            stalled = abs(loss - state["prev_loss"]) < least or direction.abs().max() * state["t"] <= least
            if stalled or state["func_evals"] >= budget:
                break
        return first

    def _evaluate(self, closure: Callable[[], Any]) -> tuple[Any, Tensor]:
        """The loss, and all the gradients as one vector."""
        with enable_grad():
            loss = closure()
        params = self._params()
        self.state[params[0]]["func_evals"] += 1
        grad = cat([_as_real(p.new_zeros(p.shape) if p.grad is None else p.grad).reshape(-1) for p in params])
        return loss, grad.to(accumulator(grad.dtype))

    def _move(self, direction: Tensor, length: float) -> None:
        params = list(map(_as_real, self._params()))
        for param, part in zip(params, direction.split([p.numel() for p in params])):
            param.add_(part.view(param.shape), alpha=length)

    def _probe(self, closure: Callable[[], Any], direction: Tensor, length: float) -> Point:
        """Evaluate further along, and come back exactly."""
        saved = [param.clone() for param in self._params()]
        self._move(direction, length)
        loss, grad = self._evaluate(closure)
        value = float(loss)
        for param, before in zip(self._params(), saved):
            param.copy_(before)
        return Point(length, value, float(grad.dot(direction)), grad)


def _as_real(x: Tensor) -> Tensor:
    return view_as_real(x) if x.is_complex() else x


def _remember(state: State, change: Tensor, move: Tensor, history_size: int) -> None:
    """Add a move, and the change that it made to the gradient, to the history."""
    if (curvature := change.dot(move)) > _LEAST_CURVATURE:
        for name, newest in ("old_dirs", change), ("old_stps", move), ("ro", 1 / curvature):
            state[name] = [*state[name], newest][-history_size:]
        state["H_diag"] = curvature / change.dot(change)


def _direction(state: State, grad: Tensor, history_size: int) -> Tensor:
    """Remember the last update, then multiply `-grad` by the inverse Hessian that the history implies."""
    if not state["n_iter"]:
        state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)  # PyTorch's names, so that its checkpoints load
        return -grad
    _remember(state, grad - state["prev_flat_grad"], state["d"] * state["t"], history_size)
    history = list(zip(state["old_dirs"], state["old_stps"], state["ro"]))
    result, shares = -grad, []
    for change, move, scale in reversed(history):
        shares.append(move.dot(result) * scale)
        result.addcmul_(change, shares[-1], value=-1)
    result *= state["H_diag"]
    for change, move, scale in history:
        result.addcmul_(move, shares.pop() - change.dot(result) * scale)
    return result

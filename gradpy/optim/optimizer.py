"""What every optimizer has: groups of parameters, their options, and state that can be saved."""

from __future__ import annotations

import copy
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from gradpy._tensor import Tensor
from gradpy.core import pytree
from gradpy.engine.repeat import cannot_repeat
from gradpy.ops.creation import empty_like
from gradpy.optim.hooks import Hookable
from gradpy.optim.hooks import register_optimizer_step_post_hook as register_optimizer_step_post_hook
from gradpy.optim.hooks import register_optimizer_step_pre_hook as register_optimizer_step_pre_hook
from gradpy.optim.subclassing import *  # noqa: F403
from gradpy.optim.subclassing import by_device_and_dtype

Params = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Iterable[dict[str, Any]]
Group = dict[str, Any]  # "params", and the options that apply to them
State = dict[str, Any]  # what an optimizer remembers about one parameter
ParamsT = Params

StateDict = dict[str, Any]

ON_HOST = ("step", "mu_product", "eta", "mu")  # what the host reads at every step of a built-in optimizer


class _Required:
    def __repr__(self) -> str:
        return "<required parameter>"


required = _Required()  # as an option's default, it makes every group give that option


class Optimizer(Hookable):
    """The base class of optimizers. A subclass passes its options as `defaults` and defines `step`.

    `params` holds tensors, `(name, tensor)` pairs, or groups: dicts with "params" and options of their own.
    """

    _on_host: ClassVar[tuple[str, ...]] = ("step",)  # the state that is loaded onto cpu
    _group_tensors_by_device_and_dtype = staticmethod(by_device_and_dtype)

    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("params given to an optimizer should be an iterable of Tensors or dicts, but got a Tensor")
        given: list[Any] = list(params)
        if not given:
            raise ValueError("optimizer got an empty parameter list")
        self.defaults = defaults
        self._enable_hooks()
        self.state: defaultdict[Tensor, State] = defaultdict(dict)
        self.param_groups: list[Group] = []
        for group in given if isinstance(given[0], dict) else [{"params": given}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: Group) -> None:
        """Optimize more parameters. The options that the group lacks come from `defaults`."""
        cannot_repeat("makes or extends an optimizer")
        if not isinstance(param_group, dict):
            raise TypeError(f"param_group must be a dict, but got {type(param_group).__name__}")
        params, names = _parameters(param_group["params"])
        if not set(params).isdisjoint(self._params()):
            raise ValueError("some parameters appear in more than one parameter group")
        if names:
            param_group["param_names"] = names
        if self.param_groups and ("param_names" in param_group) != ("param_names" in self.param_groups[0]):
            raise ValueError("either all of an optimizer's parameter groups have names, or none do")
        param_group["params"] = params
        self._complete(param_group)
        self.param_groups.append(param_group)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters. `closure` recomputes the loss and its gradients first; its result is returned."""
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop every parameter's gradient, or fill it with zeros."""
        for param in self._params():
            if set_to_none:
                param._grad = None
            elif param.grad is not None:
                param.grad.detach_().zero_()

    def state_dict(self) -> dict[str, Any]:
        """Return the state and the options, with parameters given by number. The tensors are not copies."""
        cannot_repeat("reads an optimizer's state")
        for hook in self._hooks_in("_optimizer_state_dict_pre_hooks"):
            hook(self)
        numbers = {param: number for number, param in enumerate(self._params())}
        result = {
            "state": {numbers.get(key, key): state for key, state in self.state.items()},
            "param_groups": [group | {"params": [numbers[p] for p in group["params"]]} for group in self.param_groups],
        }
        return self._through_hooks("_optimizer_state_dict_post_hooks", result)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Copy in the result of `state_dict`. Each parameter's state moves to that parameter's device."""
        cannot_repeat("loads an optimizer's state")
        state_dict = self._through_hooks("_optimizer_load_state_dict_pre_hooks", dict(state_dict))
        saved = copy.deepcopy(state_dict["param_groups"])
        self._check_saved(saved)
        sizes, expected = ([len(group["params"]) for group in groups] for groups in (saved, self.param_groups))
        if sizes != expected:
            raise ValueError(
                f"loaded state dict has parameter groups of sizes {sizes}, but the optimizer's have {expected}"
            )
        params = dict(zip((number for group in saved for number in group["params"]), self._params()))
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in state_dict["state"].items():
            if key in params:
                state[params[key]] = _copy_for(params[key], value, self._on_host)
            else:
                state[key] = copy.deepcopy(value)
        for group, current in zip(saved, self.param_groups):
            group["params"] = current["params"]
            if "param_names" in current:
                group.setdefault("param_names", current["param_names"])
            self._complete(group)
        self.__setstate__({"state": state, "param_groups": saved})
        for hook in self._hooks_in("_optimizer_load_state_dict_post_hooks"):
            hook(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Subclasses written for PyTorch extend this to upgrade the state that they load.
        self.__dict__.update(state)
        self._enable_hooks()

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for number, group in enumerate(self.param_groups):
            lines += [""] * bool(number) + [f"Parameter Group {number}"]
            lines += [f"    {name}: {group[name]}" for name in sorted(group) if name != "params"]
        return "\n".join([*lines, ")"])

    def _accelerator_graph_capture_health_check(self) -> None:
        """PyTorch refuses here to step inside a CUDA graph. `compile` sees for itself what it cannot replay."""

    _cuda_graph_capture_health_check = _accelerator_graph_capture_health_check

    def _params(self) -> list[Tensor]:
        return [param for group in self.param_groups for param in group["params"]]

    def _check_saved(self, groups: list[Group]) -> None:
        """Raise `ValueError` for loaded groups that this kind of optimizer cannot use."""

    def _complete(self, group: Group) -> None:
        """Give a new or loaded group the options that it lacks."""
        for name, value in self.defaults.items():
            if value is required and name not in group:
                raise ValueError(f"a parameter group gives no value for the required option {name}")
            group.setdefault(name, value)


def _parameters(given: Any) -> tuple[list[Tensor], list[str]]:
    """The tensors of one group, and their names if they came with any."""
    if isinstance(given, set):
        raise TypeError("optimizer parameters must be in a list: the order of a set changes between runs")
    items = [given] if isinstance(given, Tensor) else list(given)
    names = [item[0] for item in items if isinstance(item, tuple)]
    if names and len(names) != len(items):
        raise ValueError("either all of an optimizer's parameters have names, or none do")
    params = [item[1] for item in items] if names else items
    for param in params:
        if not isinstance(param, Tensor):
            raise TypeError(f"optimizer can only optimize Tensors, but one of the params is {type(param).__name__}")
        if not param.is_leaf:
            raise ValueError("can't optimize a non-leaf Tensor")
    if len(set(params)) != len(params):
        warnings.warn("a parameter group has duplicate parameters, which each step updates twice", stacklevel=3)
    return params, names


def follow(state: State, like: Tensor) -> None:
    """Move the tensors in `state` to the device and dtype of `like`, as its parameter has gone there."""

    def moved(tensor: Tensor) -> Tensor:
        # Not `to`: an allocation is how `compile` learns that a step has set up state, and must not be replayed.
        dtype = like.dtype if tensor.is_floating_point() else tensor.dtype
        return empty_like(tensor, dtype=dtype, device=like.device).copy_(tensor)

    state.update({name: pytree.map(moved, value, Tensor) for name, value in state.items() if name not in ON_HOST})


def _copy_for(param: Tensor, value: Any, on_host: tuple[str, ...], name: str | None = None) -> Any:
    """A copy of saved state that suits `param`."""
    if isinstance(value, Tensor):
        if name in on_host:
            return value.detach().to("cpu", copy=True)
        return value.detach().to(param.device, param.dtype if value.is_floating_point() else None, copy=True)
    if isinstance(value, dict):
        return {key: _copy_for(param, each, on_host, key) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copy_for(param, each, on_host) for each in value)
    return copy.deepcopy(value)

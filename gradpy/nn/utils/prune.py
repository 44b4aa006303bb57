"""Pruning: a parameter `weight` becomes `weight_orig * weight_mask`, which a hook computes before every call.

An `amount` is a number of elements or channels if it is an int, and a share of them if it is a float. Pruning a
parameter again removes that amount of what is left.
"""

from __future__ import annotations

import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from gradpy._tensor import Tensor
from gradpy.core.shapes import wrap_dim
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.modules.module import Module
from gradpy.ops.creation import ones_like
from gradpy.ops.joining import cat
from gradpy.ops.random import rand

__all__ = [
    "BasePruningMethod", "CustomFromMask", "Identity", "L1Unstructured", "LnStructured", "PruningContainer",
    "RandomStructured", "RandomUnstructured", "custom_from_mask", "global_unstructured", "identity", "is_pruned",
    "l1_unstructured", "ln_structured", "random_structured", "random_unstructured", "remove",
]  # fmt: skip

M = TypeVar("M", bound=Module)


class BasePruningMethod(ABC):
    """A way to choose a mask, and the hook that applies it. A subclass defines `compute_mask` and `PRUNING_TYPE`:
    "unstructured" for single elements, "structured" for channels along `self.dim`, or "global" to see them all."""

    PRUNING_TYPE: str
    _tensor_name: str

    def __call__(self, module: Module, inputs: Any = None) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """Return `default_mask` with zeros added where the scores `t` say to prune."""

    def apply_mask(self, module: Module) -> Tensor:
        """Return the pruned tensor."""
        original = getattr(module, f"{self._tensor_name}_orig")
        return getattr(module, f"{self._tensor_name}_mask").to(original.dtype) * original

    @classmethod
    def apply(
        cls, module: Module, name: str, *args: Any, importance_scores: Tensor | None = None, **kwargs: Any
    ) -> BasePruningMethod:
        """Prune that parameter by `cls(*args, **kwargs)`, and return the hook. The scores default to its values."""
        method, tensor, (key, earlier) = cls(*args, **kwargs), getattr(module, name), _hook(module, name)
        method._tensor_name = name
        if earlier is not None:
            method = PruningContainer(*(earlier if isinstance(earlier, PruningContainer) else [earlier]), method)
        elif name not in module._parameters:
            raise TypeError(f"only a parameter can be pruned, and {name!r} of {type(module).__name__} is not one")
        mask = method._mask(tensor, None if earlier is None else getattr(module, f"{name}_mask"), importance_scores)
        if earlier is None:
            module.register_parameter(f"{name}_orig", tensor)
            delattr(module, name)
        else:
            del module._forward_pre_hooks[key]
        module.register_buffer(f"{name}_mask", mask)
        method(module)
        module.register_forward_pre_hook(method)
        return method

    def prune(self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None) -> Tensor:
        """Return a pruned copy of a tensor."""
        return t * self._mask(t, default_mask, importance_scores)

    def remove(self, module: Module) -> None:
        """Make the pruned values those of a plain parameter, which is the same object as before the pruning."""
        name, values = self._tensor_name, self.apply_mask(module)
        parameter = getattr(module, f"{name}_orig")
        for each in f"{name}_orig", f"{name}_mask":
            delattr(module, each)
        parameter.data = values
        setattr(module, name, parameter)

    @no_grad()
    def _mask(self, tensor: Tensor, mask: Tensor | None, scores: Tensor | None) -> Tensor:
        scores = tensor if scores is None else scores
        if scores.shape != tensor.shape:
            raise AssertionError(f"importance_scores must have shape {list(tensor.shape)}, got {list(scores.shape)}")
        return self.compute_mask(scores.to(tensor.device), ones_like(tensor) if mask is None else mask.clone())


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor, in order."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for each in args:
            self.add_pruning_method(each)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        """Append a method, which must be for the same tensor as the others."""
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"{type(method).__name__} is not a BasePruningMethod subclass")
        if method._tensor_name != vars(self).setdefault("_tensor_name", method._tensor_name):
            raise ValueError(f"this container prunes {self._tensor_name!r}, not {method._tensor_name!r}")
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, idx: int) -> BasePruningMethod:
        return self._pruning_methods[idx]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """Apply the last method to what `default_mask` has left."""
        return _prune_the_rest(self[-1], t, default_mask)


def _prune_the_rest(method: Any, scores: Tensor, mask: Tensor) -> Tensor:
    left: Any
    if method.PRUNING_TYPE == "unstructured":
        left = mask == 1
    elif method.PRUNING_TYPE == "structured":
        left = (*[slice(None)] * wrap_dim(method.dim, mask.ndim), _channels(mask, method.dim).any(1).bool())
    elif method.PRUNING_TYPE == "global":
        left = ...
    else:
        raise ValueError(f"Unrecognized PRUNING_TYPE {method.PRUNING_TYPE!r}")
    result = mask.clone()
    result[left] = method.compute_mask(scores[left], default_mask=mask[left]).to(mask.dtype)
    return result


def _channels(t: Tensor, dim: int) -> Tensor:
    """A matrix with a row for each index along `dim`."""
    if t.ndim < 2:
        raise ValueError(f"structured pruning needs a tensor of several dimensions, got shape {list(t.shape)}")
    return t.movedim(dim, 0).flatten(1)


class Identity(BasePruningMethod):
    """Prunes nothing, but gives the module a mask, so that a pruned model's state dict loads."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class CustomFromMask(BasePruningMethod):
    """Prunes where `mask` is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != default_mask.shape:
            raise AssertionError(f"the mask must have shape {list(default_mask.shape)}, got {list(self.mask.shape)}")
        return default_mask * self.mask.to(default_mask)


class _ByAmount(BasePruningMethod):
    def __init__(self, amount: float) -> None:
        if not isinstance(amount, numbers.Real):
            raise TypeError(f"amount must be an int or a float, got {amount!r}")
        if not (amount >= 0 if isinstance(amount, numbers.Integral) else 0 <= amount <= 1):
            raise ValueError(f"amount={amount} must be a float from 0 to 1, or an int that is not negative")
        self.amount: float = amount

    def _without_lowest(self, scores: Tensor) -> Tensor:
        """A vector of ones, with zeros at the lowest scores."""
        size = len(scores)
        count = int(self.amount) if isinstance(self.amount, numbers.Integral) else round(self.amount * size)
        if count > size:
            raise ValueError(f"amount={self.amount} is more than the {size} that there are to prune")
        return ones_like(scores).index_fill_(0, scores.topk(count, largest=False).indices, 0)


class RandomUnstructured(_ByAmount):
    """Prunes elements at random."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask * self._without_lowest(rand(t.numel(), device=t.device)).view(t.shape).to(default_mask)


class L1Unstructured(_ByAmount):
    """Prunes the elements of least magnitude."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask * self._without_lowest(t.abs().flatten()).view(t.shape).to(default_mask)


class RandomStructured(_ByAmount):
    """Prunes channels along `dim` at random."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        super().__init__(amount)
        self.dim = dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        kept = self._without_lowest(rand(len(_channels(t, self.dim)), device=t.device))
        return _times_along(default_mask, kept, self.dim)


class LnStructured(_ByAmount):
    """Prunes the channels along `dim` that have the least `n`-norm."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: float | str, dim: int = -1) -> None:
        super().__init__(amount)
        self.n, self.dim = n, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        others = [dim for dim in range(t.ndim) if dim != wrap_dim(self.dim, t.ndim)]
        norms = t.norm(self.n, others) if self.n == "nuc" else _channels(t, self.dim).norm(self.n, 1)
        return _times_along(default_mask, self._without_lowest(norms), self.dim)


def _times_along(mask: Tensor, kept: Tensor, dim: int) -> Tensor:
    return mask * kept.to(mask).view(-1, *[1] * (mask.ndim - 1 - wrap_dim(dim, mask.ndim)))


def identity(module: M, name: str) -> M:
    """Give the parameter a mask of ones."""
    Identity.apply(module, name)
    return module


def custom_from_mask(module: M, name: str, mask: Tensor) -> M:
    """Prune the parameter where `mask` is zero."""
    CustomFromMask.apply(module, name, mask)
    return module


def random_unstructured(module: M, name: str, amount: float) -> M:
    """Prune elements of the parameter at random."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(module: M, name: str, amount: float, importance_scores: Tensor | None = None) -> M:
    """Prune the elements of the parameter whose values, or scores, have the least magnitude."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: M, name: str, amount: float, dim: int) -> M:
    """Prune channels of the parameter along `dim` at random."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: M, name: str, amount: float, n: float | str, dim: int, importance_scores: Tensor | None = None
) -> M:
    """Prune the channels of the parameter along `dim` whose values, or scores, have the least `n`-norm."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: dict[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune several (module, name) pairs as one vector, by the unstructured `pruning_method(**kwargs)`."""
    if not isinstance(importance_scores, dict | None):
        raise TypeError("global_unstructured: importance_scores must be a dict with (module, name) keys")
    method, pairs = pruning_method(**kwargs), [(module, name) for module, name in parameters]
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(f"global_unstructured needs an unstructured method, got a {method.PRUNING_TYPE} one")
    tensors = [getattr(module, name).detach() for module, name in pairs]
    scores = [(importance_scores or {}).get(pair, each).detach().to(each.device) for pair, each in zip(pairs, tensors)]
    masks = [getattr(module, f"{name}_mask", ones_like(each)) for (module, name), each in zip(pairs, tensors)]
    mask = _prune_the_rest(method, *(cat([each.flatten() for each in parts]) for parts in (scores, masks)))
    for (module, name), tensor, part in zip(pairs, tensors, mask.split([each.numel() for each in tensors])):
        custom_from_mask(module, name, part.view(tensor.shape))


def remove(module: M, name: str) -> M:
    """Make the pruning permanent: the parameter is a plain one again, with zeros where it was pruned."""
    key, method = _hook(module, name)
    if method is None:
        raise ValueError(f"{name!r} of {type(module).__name__} has to be pruned before pruning can be removed")
    method.remove(module)
    del module._forward_pre_hooks[key]
    return module


def is_pruned(module: Module) -> bool:
    """Return whether any parameter of the module, or of one inside it, is pruned."""
    hooks = (hook for each in module.modules() for hook in each._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)


def _hook(module: Module, name: str) -> tuple[int, BasePruningMethod | None]:
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, BasePruningMethod) and hook._tensor_name == name:
            return key, hook
    return -1, None

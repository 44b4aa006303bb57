"""Making a module's tensor a function of other parameters, computed at each use."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from gradpy._tensor import Tensor
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.modules.container import ModuleDict, ModuleList
from gradpy.nn.modules.module import Module
from gradpy.nn.parameter import Parameter

__all__ = [
    "ParametrizationList", "cached", "is_parametrized", "register_parametrization", "remove_parametrizations",
    "transfer_parametrizations_and_params", "type_before_parametrizations",
]  # fmt: skip

M = TypeVar("M", bound=Module)

_caches: list[dict[Module, Tensor]] = []  # one for each open `cached` block. Only the outermost is filled.


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """A `with` block in which each parametrized tensor is computed only at its first use."""
    _caches.append({})
    try:
        yield
    finally:
        _caches.pop()


class ParametrizationList(ModuleList):
    """The functions behind one tensor, and their input: `original`, or `original0`, `original1` and so on."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise ValueError("ParametrizationList requires one or more modules")
        super().__init__(modules)
        self.unsafe, self._trained = unsafe, isinstance(original, Parameter)
        values, source = original.data, self._first_source(original)
        self.is_tensor = isinstance(source, Tensor)
        if self.is_tensor:
            if source.dtype != values.dtype:
                raise ValueError(f"right_inverse must keep the dtype {values.dtype}, but returned {source.dtype}")
            original.data = source  # it stays the same object, as an optimizer may hold it
            originals = {"original": original}
        else:
            originals = {f"original{i}": self._like(each, original) for i, each in enumerate(source)}
        self._names, self.ntensors = list(originals), len(originals)
        for name, each in originals.items():
            _register(self, name, each)
        try:
            if not unsafe:
                _check_alike("a parametrization", self(), values)
        except BaseException:
            original.data = values
            raise

    def forward(self) -> Tensor:
        values = [getattr(self, name) for name in self._names]
        for function in self:
            values = [function(*values)]
        return values[0]

    @no_grad()
    def right_inverse(self, value: Any) -> None:
        """Set the originals so that they give `value`."""
        for function in reversed(list(self)):
            if not hasattr(function, "right_inverse"):
                raise RuntimeError(f"cannot assign to the tensor, as {type(function).__name__} has no right_inverse")
            value = function.right_inverse(value)
        sources, originals = _tensors(value), [getattr(self, name) for name in self._names]
        if [each.dtype for each in sources] != [each.dtype for each in originals]:
            wanted = ", ".join(str(each.dtype) for each in originals)
            raise ValueError(f"right_inverse must return the same tensors as at first, of {wanted}")
        for original, source in zip(originals, sources):
            original.data = source.clone()

    @no_grad()
    def _first_source(self, value: Any) -> Any:
        """A function that has no right inverse is given the tensor as it is."""
        for function in reversed(list(self)):
            if hasattr(function, "right_inverse"):
                with contextlib.suppress(NotImplementedError):
                    value = function.right_inverse(value)
        _tensors(value)
        return value

    def _like(self, value: Tensor, old: Tensor) -> Tensor:
        return Parameter(value.detach(), old.requires_grad) if self._trained else value.detach()


def _tensors(source: Any) -> Sequence[Tensor]:
    parts = source if isinstance(source, Sequence) else [source]
    for each in parts:
        if not isinstance(each, Tensor):
            raise ValueError(f"right_inverse must return a tensor or a sequence of them, got {type(each).__name__}")
    return parts


def _check_alike(what: str, after: object, before: Tensor) -> None:
    if not isinstance(after, Tensor):
        raise ValueError(f"{what} must return a tensor, got {type(after).__name__}")
    if (after.shape, after.dtype) != (before.shape, before.dtype):
        raise ValueError(
            f"{what} must keep the shape and dtype unless unsafe=True, but turned {before.dtype} "
            f"{list(before.shape)} into {after.dtype} {list(after.shape)}"
        )


def _register(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _value(functions: Module) -> Tensor:
    if not _caches:
        return functions()
    if functions not in _caches[0]:
        _caches[0][functions] = functions()
    return _caches[0][functions]


def type_before_parametrizations(module: Module) -> type:
    """Return the class that the module had before any of its tensors was parametrized."""
    return vars(type(module)).get("_unparametrized", type(module))


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Return whether that tensor of the module, or any, is computed by a parametrization."""
    found: Any = module._modules.get("parametrizations") or ()
    return len(found) > 0 if tensor_name is None else tensor_name in found


def _reclass(module: Module) -> None:
    """Give the module a class of its own, with a property for each computed tensor. Copies may share the old one."""

    def computed(name: str) -> property:
        return property(
            lambda self: _value(self.parametrizations[name]),
            lambda self, value: self.parametrizations[name].right_inverse(value),
        )

    plain = type_before_parametrizations(module)
    if members := {name: computed(name) for name in module.parametrizations}:
        module.__class__ = type(f"Parametrized{plain.__name__}", (plain,), {**members, "_unparametrized": plain})
    else:
        module.__class__ = plain
        del module.parametrizations


def register_parametrization(module: M, tensor_name: str, parametrization: Module, *, unsafe: bool = False) -> M:
    """Make `module.<tensor_name>` the result of `parametrization`, which keeps shape and dtype unless `unsafe`."""
    parametrization.train(module.training)
    added = is_parametrized(module, tensor_name)
    if not (added or tensor_name in module._parameters or tensor_name in module._buffers):
        raise ValueError(f"{type(module).__name__} has no parameter or buffer named {tensor_name!r}")
    before = getattr(module, tensor_name)
    if added:
        if not unsafe:
            _check_alike("a parametrization", parametrization(before), before)
        module.parametrizations[tensor_name].append(parametrization)
        module.parametrizations[tensor_name].unsafe |= unsafe
        return module
    functions = ParametrizationList([parametrization], before, unsafe)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
    module.parametrizations[tensor_name] = functions
    _reclass(module)
    return module


def remove_parametrizations(module: M, tensor_name: str, leave_parametrized: bool = True) -> M:
    """Make the tensor a plain one again, with its present value, or else with that of its one original."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"{tensor_name!r} of {type(module).__name__} has no parametrization")
    functions = module.parametrizations[tensor_name]
    tensor = getattr(functions, functions._names[0])
    if not functions.is_tensor:
        if not leave_parametrized:
            raise ValueError("leave_parametrized=False needs a parametrization of one tensor")
        tensor = functions._like(functions(), tensor)
    elif leave_parametrized:
        tensor.data = functions()
    del module.parametrizations[tensor_name]
    _reclass(module)
    _register(module, tensor_name, tensor)
    return module


def transfer_parametrizations_and_params(from_module: Module, to_module: M, tensor_name: str | None = None) -> M:
    """Give `to_module` the very functions and originals behind that tensor of `from_module`, or behind all."""
    if not is_parametrized(from_module):
        return to_module
    for name in list(from_module.parametrizations) if tensor_name is None else [tensor_name]:
        if not hasattr(to_module, name):
            setattr(to_module, name, Parameter(getattr(from_module, name).detach()))
        functions = from_module.parametrizations[name]
        for each in functions:
            register_parametrization(to_module, name, each, unsafe=functions.unsafe)
        for original in functions._names:
            setattr(to_module.parametrizations[name], original, getattr(functions, original))
    return to_module

"""Making a module's tensor a function of other parameters, computed at each use."""

from __future__ import annotations

from typing import Any, TypeVar

from gradpy._tensor import Tensor
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.modules.container import ModuleDict, ModuleList
from gradpy.nn.modules.module import Module
from gradpy.nn.parameter import Parameter

__all__ = ["is_parametrized", "register_parametrization", "remove_parametrizations"]

M = TypeVar("M", bound=Module)


class ParametrizationList(ModuleList):
    """The functions behind one tensor, and their input: `original`, or `original0`, `original1` and so on."""

    def __init__(self, first: Module, tensor: Tensor) -> None:
        super().__init__([first])
        self._trained = isinstance(tensor, Parameter)
        source = self._source(tensor)
        if isinstance(source, Tensor):
            tensor.data = source  # it stays the same object, as an optimizer may hold it
            originals = {"original": tensor}
        else:
            originals = {f"original{i}": self._like(each, tensor) for i, each in enumerate(source)}
        self._names = list(originals)
        for name, each in originals.items():
            (self.register_parameter if isinstance(each, Parameter) else self.register_buffer)(name, each)  # type: ignore[arg-type]

    def forward(self) -> Tensor:
        values = [getattr(self, name) for name in self._names]
        for function in self:
            values = [function(*values)]
        return values[0]

    @no_grad()
    def right_inverse(self, value: Tensor) -> None:
        """Set the originals so that they give `value`."""
        if not all(hasattr(each, "right_inverse") for each in self):
            raise RuntimeError("cannot assign to a tensor whose parametrization has no right_inverse")
        source = self._source(value)
        for name, each in zip(self._names, [source] if isinstance(source, Tensor) else source, strict=True):
            getattr(self, name).data = each.clone()

    @no_grad()
    def _source(self, value: Any) -> Any:
        for function in reversed(list(self)):
            if hasattr(function, "right_inverse"):
                value = function.right_inverse(value)
        return value

    def _like(self, value: Tensor, old: Tensor) -> Tensor:
        return Parameter(value.detach(), old.requires_grad) if self._trained else value.detach()


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Return whether that tensor of the module, or any, is computed by a parametrization."""
    found: Any = module._modules.get("parametrizations") or ()
    return len(found) > 0 if tensor_name is None else tensor_name in found


def _reclass(module: Module) -> None:
    """Give the module a class of its own, with a property for each computed tensor. Copies may share the old one."""

    def computed(name: str) -> property:
        return property(
            lambda self: self.parametrizations[name](),
            lambda self, value: self.parametrizations[name].right_inverse(value),
        )

    plain = vars(type(module)).get("_unparametrized", type(module))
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
    values = before.data

    def check(after: Tensor) -> None:
        if (after.shape, after.dtype) != (values.shape, values.dtype):
            raise ValueError(f"a parametrization must keep the shape and dtype of {tensor_name!r}, unless unsafe=True")

    if added:
        if not unsafe:
            check(parametrization(before))
        module.parametrizations[tensor_name].append(parametrization)
        return module
    functions = ParametrizationList(parametrization, before)
    try:
        if not unsafe:
            check(functions())
    except BaseException:
        before.data = values  # the list has put the right inverse there
        raise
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
    if functions._names != ["original"]:
        if not leave_parametrized:
            raise ValueError("leave_parametrized=False needs a parametrization of one tensor")
        tensor = functions._like(functions(), tensor)
    elif leave_parametrized:
        tensor.data = functions()
    del module.parametrizations[tensor_name]
    _reclass(module)
    (module.register_parameter if functions._trained else module.register_buffer)(tensor_name, tensor)
    return module

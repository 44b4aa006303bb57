"""The allow-list for PyTorch's values in a pickle. A tensor there is a view of a storage that lies elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import devices, dtypes, plain_values
from gradpy.core.shapes import Size
from gradpy.core.unpickler import Allowed, Pending, Program, Unpickler
from gradpy.nn import Parameter
from gradpy.ops import creation
from gradpy.serialization import location
from gradpy.serialization.classes import Forms
from gradpy.serialization.objects import ObjectBuilder
from gradpy.serialization.source import Unreadable, check_counts

CLASS_PREFIXES = {
    "Bool": "bool", "Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32", "Long": "int64",
    "Half": "float16", "BFloat16": "bfloat16", "Float": "float32", "Double": "float64",
    "ComplexFloat": "complex64", "ComplexDouble": "complex128",
}  # fmt: skip


@dataclass(frozen=True)
class Storage:
    """A run of elements in the file."""

    key: str
    dtype: dtypes.dtype
    count: int
    device: str

    @property
    def size(self) -> int:
        return self.count * self.dtype.itemsize


@dataclass(frozen=True)
class Window:
    """What a tensor may see of a storage. Only old files have windows that do not start at 0."""

    storage: Storage
    start: int = 0


class Values:
    """Builds what a pickle describes. Until `memory` is filled, its tensors are on meta and cost nothing."""

    def __init__(self, encoding: str, weights_only: bool) -> None:
        self.encoding, self.weights_only = encoding, weights_only
        self.forms: Forms | None = None  # only a file that gradpy wrote has them
        self.storages: dict[str, Storage] = {}
        self.memory: dict[Storage, Tensor | None] = {}  # the storages that tensors use, each as a vector
        constructors: dict[str, Callable[..., Any]] = {
            "torch.Size": plain_values.of_items(Size),
            "torch._tensor._rebuild_from_type_v2": self._subclassed,
            "torch._utils._rebuild_meta_tensor_no_storage": _meta_tensor,
            "torch._utils._rebuild_parameter": _parameter,
            "torch._utils._rebuild_parameter_with_state": self._parameter_with_state,
            "torch._utils._rebuild_tensor": self.tensor,
            "torch._utils._rebuild_tensor_v2": self.tensor,
            "torch._utils._rebuild_tensor_v3": self._retyped_tensor,
            "torch.device": self._device,
            "torch.nn.backends.thnn._get_thnn_function_backend": lambda: None,  # in every module before PyTorch 1.3
            "torch.nn.parameter.Parameter": lambda: Pending(lambda state: _parameter(state[0], state[3])),
            "torch.torch_version.TorchVersion": str.__str__,
        }
        self.names: dict[str, Any] = {name: Allowed(name, each) for name, each in constructors.items()}
        self.names["torch.storage.UntypedStorage"] = Allowed("uint8")
        for prefix, name in CLASS_PREFIXES.items():
            for module in "torch", "torch.cuda":
                self.names[f"{module}.{prefix}Storage"] = self.names[f"{module}.{prefix}Tensor"] = Allowed(name)

    def build(self, program: Program, persistent: Callable[[Any], Any] | None = None, trial: bool = False) -> Any:
        value = self.run(program, persistent, trial)
        return self.builder.finish(value)

    def run(self, program: Program, persistent: Callable[[Any], Any] | None = None, trial: bool = True) -> Any:
        """What the pickle describes, with stand-ins for its classes."""
        self.builder = ObjectBuilder(self.weights_only, self.forms or {}, self.names, self.encoding, trial)
        return Unpickler(self.builder, self.encoding, persistent or self._reference).run(program)

    def _device(self, kind: str, index: int | None = None) -> devices.device:
        name = kind if index is None else f"{kind}:{index}"
        return location.named(name) if self.forms is None else devices.device(name)

    def _subclassed(self, function: Any, kind: Any, arguments: Any, state: Any) -> Any:
        return self.builder.set_state(self.builder.tensor(kind, self.builder.call(function, arguments)), state)

    def _parameter_with_state(self, data: Tensor, requires_grad: bool, hooks: Any, state: Any) -> Any:
        return self.builder.set_state(self.builder.tensor(Tensor, _parameter(data, requires_grad)), state)

    def storage(self, key: Any, kind: Allowed, count: int, device: str) -> Storage:
        check_counts(count)
        self.builder.require_known(kind)
        if not (isinstance(key, (str, int)) and isinstance(device, str) and kind.name in dtypes.ALL):
            raise ValueError("a storage has a bad name, type or device")
        storage = Storage(str(key), dtypes.ALL[kind.name], count, device)
        self.storages.setdefault(storage.key, storage)
        return storage

    def _reference(self, reference: tuple[Any, ...]) -> Any:
        tag, kind, *rest = plain_values.of_items(tuple)(reference)
        if tag == "module":  # the legacy layout has a module's class here, with source code that nothing reads
            return kind
        key, device, count, *rest = rest
        if tag != "storage":
            raise ValueError("the pickle refers to something that is not a storage")
        return Window(self.storage(key, kind, count, device), rest[0][1] if rest and rest[0] else 0)

    def tensor(
        self, window: Window, offset: int, shape: Any, strides: Any, requires_grad: bool = False, *rest: Any
    ) -> Tensor:
        flags = (
            plain_values.of_items(dict)(rest[1] or {}) if rest[1:] else {}
        )  # they follow the hooks, which are never saved
        storage = window.storage
        shape, strides = map(plain_values.of_items(tuple), (shape, strides))
        check_counts(window.start, offset, *shape, *strides)
        memory = self.memory.setdefault(storage, None)
        if memory is None:
            memory = creation.empty(storage.count, dtype=storage.dtype, device="meta")
        if 0 in shape:
            return memory.new_empty(shape).requires_grad_(requires_grad)
        # Any stride will do for a dimension of size 1, so the check that the view fits would pass a wild one.
        strides = [min(stride, storage.count) for stride in strides]
        view = memory.as_strided(shape, strides, window.start + offset)
        if any(flags.values()):  # PyTorch has put off this work, and gradpy does it in a copy
            if view.numel() > storage.count:
                raise Unreadable("it holds an expanded tensor that is lazily negated or conjugated: save its clone()")
            view = view.conj() if flags.get("conj") else view
            view = view.neg() if flags.get("neg") else view
        return view.detach().requires_grad_(requires_grad)

    def _retyped_tensor(self, window: Window, *arguments: Any) -> Tensor:
        """A tensor whose storage is plain bytes, as it is for PyTorch's newer dtypes."""
        offset, shape, strides, requires_grad, hooks, dtype, *flags = arguments
        self.builder.require_known(dtype)
        raw = window.storage
        storage = Storage(raw.key, dtype, raw.size // dtype.itemsize, raw.device)
        return self.tensor(Window(storage), offset, shape, strides, requires_grad, hooks, *flags)


def _meta_tensor(dtype: Any, shape: Any, strides: Any, requires_grad: bool) -> Tensor:
    shape = plain_values.of_items(tuple)(shape)
    return creation.empty(shape, dtype=dtypes.named(dtype.name), device="meta", requires_grad=requires_grad)


def _parameter(data: Tensor, requires_grad: bool, hooks: Any = None) -> Parameter:
    if not isinstance(data, Tensor):
        raise TypeError(f"a parameter holds a {type(data).__name__}")
    return Parameter(data, requires_grad)

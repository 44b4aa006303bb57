"""The allow-list for PyTorch's values in a pickle. A tensor there is a view of a storage that lies elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.shapes import Size
from gradpy.nn import Parameter
from gradpy.ops import creation
from gradpy.serialization import location, plain_values
from gradpy.serialization.source import Unreadable
from gradpy.serialization.unpickler import Allowed, Pending, Program, Unpickler, call

_CLASS_PREFIXES = {
    "Bool": "bool", "Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32", "Long": "int64",
    "Half": "float16", "BFloat16": "bfloat16", "Float": "float32", "Double": "float64",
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

    def __init__(self, encoding: str) -> None:
        self.encoding = encoding
        self.storages: dict[str, Storage] = {}
        self.memory: dict[Storage, Tensor | None] = {}  # the storages that tensors use, each as a vector
        constructors: dict[str, Callable[..., Any]] = {
            "torch.Size": plain_values.of_items(Size),
            "torch._tensor._rebuild_from_type_v2": lambda function, kind, arguments, state: call(function, arguments),
            "torch._utils._rebuild_meta_tensor_no_storage": _meta_tensor,
            "torch._utils._rebuild_parameter": _parameter,
            "torch._utils._rebuild_parameter_with_state": _parameter,
            "torch._utils._rebuild_tensor": self.tensor,
            "torch._utils._rebuild_tensor_v2": self.tensor,
            "torch._utils._rebuild_tensor_v3": self._retyped_tensor,
            "torch.device": lambda kind, index=None: location.named(kind if index is None else f"{kind}:{index}"),
            "torch.nn.parameter.Parameter": lambda: Pending(lambda state: _parameter(state[0], state[3])),
            "torch.torch_version.TorchVersion": str.__str__,
        }
        self.names = plain_values.allowed(encoding) | {name: Allowed(name, each) for name, each in constructors.items()}
        self.names["torch.Tensor"] = Tensor
        self.names["torch.storage.UntypedStorage"] = Allowed("uint8")
        self.names |= {f"torch.{name}": dtype for name, dtype in dtypes.ALL.items()}
        for prefix, name in _CLASS_PREFIXES.items():
            for module in "torch", "torch.cuda":
                self.names[f"{module}.{prefix}Storage"] = self.names[f"{module}.{prefix}Tensor"] = Allowed(name)

    def build(self, program: Program, persistent: Callable[[Any], Any] | None = None) -> Any:
        return Unpickler(self.names, persistent or self._reference, self.encoding).run(program)

    def storage(self, key: Any, kind: Allowed, count: int, device: str) -> Storage:
        _check_counts(count)
        if not (isinstance(key, (str, int)) and isinstance(device, str) and kind.name in dtypes.ALL):
            raise ValueError("a storage has a bad name, type or device")
        storage = Storage(str(key), dtypes.ALL[kind.name], count, device)
        self.storages.setdefault(storage.key, storage)
        return storage

    def _reference(self, reference: tuple[Any, ...]) -> Window:
        tag, kind, key, device, count, *rest = plain_values.of_items(tuple)(reference)
        if tag != "storage":
            raise ValueError("the pickle refers to something that is not a storage")
        return Window(self.storage(key, kind, count, device), rest[0][1] if rest and rest[0] else 0)

    def tensor(
        self, window: Window, offset: int, shape: Any, strides: Any, requires_grad: bool = False, *rest: Any
    ) -> Tensor:
        if any(rest[1:]):  # after the hooks, which are never saved, come flags
            raise Unreadable("it holds a lazily negated or conjugated tensor: save a clone() of that instead")
        storage = window.storage
        shape, strides = map(plain_values.of_items(tuple), (shape, strides))
        _check_counts(window.start, offset, *shape, *strides)
        memory = self.memory.setdefault(storage, None)
        if memory is None:
            memory = creation.empty(storage.count, dtype=storage.dtype, device="meta")
        if 0 in shape:
            return memory.new_empty(shape).requires_grad_(requires_grad)
        # Any stride will do for a dimension of size 1, so the check that the view fits would pass a wild one.
        strides = [min(stride, storage.count) for stride in strides]
        return memory.as_strided(shape, strides, window.start + offset).detach().requires_grad_(requires_grad)

    def _retyped_tensor(self, window: Window, *arguments: Any) -> Tensor:
        """A tensor whose storage is plain bytes, as it is for PyTorch's newer dtypes."""
        offset, shape, strides, requires_grad, hooks, dtype, *flags = arguments
        raw = window.storage
        storage = Storage(raw.key, dtype, raw.size // dtype.itemsize, raw.device)
        return self.tensor(Window(storage), offset, shape, strides, requires_grad, hooks, *flags)


def _check_counts(*values: Any) -> None:
    if not all(type(each) is int and 0 <= each < 2**63 for each in values):
        raise ValueError("a size, stride or offset is not a count")


def _meta_tensor(dtype: Any, shape: Any, strides: Any, requires_grad: bool) -> Tensor:
    shape = plain_values.of_items(tuple)(shape)
    return creation.empty(shape, dtype=dtypes.named(dtype.name), device="meta", requires_grad=requires_grad)


def _parameter(data: Tensor, requires_grad: bool, *hooks_and_attributes: Any) -> Parameter:
    if not isinstance(data, Tensor):
        raise TypeError(f"a parameter holds a {type(data).__name__}")
    return Parameter(data, requires_grad)

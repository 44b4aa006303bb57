"""The `Tensor` class: its fields, its subclasses, and its side of autograd."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from gradpy._tensor import copying, dispatch, printing
from gradpy.backends.array import Array, WriteCounter
from gradpy.backends.base import Backend
from gradpy.backends.batched import levels_of
from gradpy.backends.meta import META
from gradpy.core import devices, dtypes, formats
from gradpy.core.devices import DeviceLike
from gradpy.core.shapes import Size
from gradpy.engine.grad_mode import mode
from gradpy.engine.graph import Edge, Leaf, Node, Spec
from gradpy.engine.repeat import cannot_repeat
from gradpy.engine.transforms import followers_of, live

if TYPE_CHECKING:
    from gradpy.ops.exports import Methods as _Declared
else:
    _Declared = object  # `gradpy.ops.declare` sets the methods on the class itself


class Tensor(_Declared):
    """An array of numbers on one device, which records the ops that made it if it requires a gradient.

    `Tensor(data)` makes a float tensor of those values, and `Tensor(2, 3)` an unfilled one of that size.
    """

    __module__ = "gradpy._tensor"
    # In slots, so that `vars(tensor)` holds only what the user has set.
    __slots__ = (
        "__dict__", "__weakref__", "_array", "_base", "_base_edge", "_counter", "_edge", "_grad", "_hides_history",
        "_leaf", "_stands_for", "_unlinked",
    )  # fmt: skip
    _array: Array
    _edge: Edge | None  # where its gradient goes, if it requires one. Read it through `history`.
    _leaf: Leaf | None
    _grad: Tensor | None
    _base: Tensor | None  # the tensor that it is a view of
    _base_edge: Edge | None  # the base's edge when `_edge` was made; an in-place op replaces it
    _unlinked: bool  # a view whose writes the base's history would miss
    _hides_history: bool  # an unlinked view whose base has one
    _counter: WriteCounter
    _stands_for: Tensor | None  # for an op's own view of an argument: see `primitives.reshape.operand_view`

    # These need primitives, so the layers above supply them.
    _construct: ClassVar[Callable[[tuple[Any, ...], dtypes.dtype, DeviceLike | None], Tensor]]
    _alias: ClassVar[Callable[[Tensor], Tensor]]
    _as_pairs: ClassVar[Callable[[Tensor], Tensor]]
    _follow_base: ClassVar[Callable[[Tensor], None]]
    _over_samples: ClassVar[Callable[[Tensor, Backend], Tensor]]
    _summed_to: ClassVar[Callable[[Tensor, tuple[int, ...]], Tensor]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        try:
            made = cls._from_arguments(*args, **kwargs)
        except (TypeError, ValueError, RuntimeError, MemoryError):
            if not cls._builds_in_init():
                raise
            made = cls._from_arguments()  # the arguments are the subclass's own, and its `__init__` fills this in
        return made._retyped(cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if (args or kwargs) and self._builds_in_init():
            self._adopt(self._from_arguments(*args, **kwargs))

    @classmethod
    def _from_arguments(cls, *args: Any, device: DeviceLike | None = None) -> Tensor:
        with dispatch.DisableTorchFunction():
            return Tensor._construct(args, dtypes.default(), device)

    @classmethod
    def _builds_in_init(cls) -> bool:
        """Whether a subclass has only an `__init__`. That may take any arguments, and pass others to `super()`."""
        return cls.__init__.__module__ != __name__ and cls.__new__.__module__.startswith("gradpy.")

    def _adopt(self, other: Tensor) -> None:
        """Take over the fields of a tensor that is then dropped."""
        for name in FIELDS:
            object.__setattr__(self, name, getattr(other, name))
        if self._leaf:
            self._leaf.keep_in(0, self)

    def _retyped(self, cls: type[Sub]) -> Sub:
        """A tensor that nobody else holds yet, as an instance of `cls`."""
        if type(self) is cls:
            return self
        if not (isinstance(cls, type) and issubclass(cls, Tensor)):
            raise TypeError(f"expected a subclass of Tensor, got {cls!r}")
        result = object.__new__(cls)
        result._adopt(self)
        return result

    def _detached(self) -> Tensor:
        """A plain tensor with this one's memory and count of writes."""
        result = wrap(self._array)
        result._counter = self._counter
        return result

    @staticmethod
    def _make_subclass(cls: type[Sub], data: Tensor, require_grad: bool = False) -> Sub:
        """Return a leaf of class `cls` that shares the memory of `data`."""
        if not isinstance(data, Tensor):
            raise TypeError(f"data must be a Tensor, got {type(data).__name__}")
        result = data._detached()
        result.requires_grad = require_grad
        return result._retyped(cls)

    def as_subclass(self, cls: type[Sub]) -> Sub:
        """Return a view of this tensor that is an instance of `cls`. Gradients flow through it."""
        return Tensor._alias(self)._retyped(cls)

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        """Run an op on instances of a subclass, and give its results that class."""
        if not all(issubclass(cls, each) for each in types):
            return NotImplemented
        result = dispatch.not_overridden(func, types, args, kwargs)
        return result if func.__name__ == "tensor" else _as_class(result, cls)  # `tensor(x)` is how to leave the class

    __hash__ = object.__hash__
    __array_priority__ = 1000  # so that `array + tensor` is a tensor
    __repr__ = printing.text_of
    __copy__ = copying.shallow_copy
    __deepcopy__ = copying.deep_copy
    __reduce__ = copying.pickled

    def __getstate__(self) -> Any:
        """What Python's default gives, less the fields: the attributes, and the slots of a subclass."""
        attributes, slots = cast(Any, object.__getstate__(self))
        slots = {name: value for name, value in slots.items() if name not in FIELDS}
        return (attributes, slots) if slots else attributes

    def __format__(self, spec: str) -> str:
        is_number = not (self.ndim or self.is_meta or (levels_of(self._array.storage.backend) and not spec))
        return format(self.item(), spec) if is_number else object.__format__(self, spec)

    # What it holds.

    layout, is_sparse, is_sparse_csr = formats.strided, False, False
    is_mkldnn = is_nested = is_quantized = False  # kinds of tensor that gradpy lacks
    is_mps = is_xla = is_xpu = False  # every GPU's tensors are `is_cuda`

    @property
    def shape(self) -> Size:
        """The size of each dimension."""
        return Size(self._array.layout.shape)

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self._array.layout.shape)

    @property
    def dtype(self) -> dtypes.dtype:
        """The type of the elements."""
        return self._array.layout.dtype

    @property
    def device(self) -> devices.device:
        """Where the elements are stored."""
        return self._array.storage.backend.device

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all the elements."""
        return self._array.layout.numel * self.itemsize

    @property
    def is_cuda(self) -> bool:
        """Whether the tensor is on a GPU."""
        return self.device.type == "gpu"

    @property
    def is_cpu(self) -> bool:
        """Whether the tensor is on cpu."""
        return self.device.type == "cpu"

    @property
    def is_meta(self) -> bool:
        """Whether the tensor is on meta, and so has no data."""
        return self._array.storage.backend is META

    @property
    def T(self) -> Tensor:
        """A view with the dimensions reversed."""
        return self.permute(*reversed(range(self.ndim))) if self.ndim else self.permute(())

    @property
    def mT(self) -> Tensor:
        """A view with the last two dimensions swapped."""
        if self.ndim < 2:
            raise RuntimeError(f"mT needs a matrix or a batch of matrices, got shape {list(self.shape)}")
        return self.transpose(-2, -1)

    @property
    def H(self) -> Tensor:
        """The conjugate transpose of a matrix."""
        if self.ndim not in (0, 2):
            raise RuntimeError(f"H needs a matrix, got shape {list(self.shape)}. For a batch of matrices, use mH.")
        return self.T.conj()

    @property
    def mH(self) -> Tensor:
        """The conjugate transpose of each matrix."""
        return (self.mT if self.ndim else self).conj()

    @property
    def real(self) -> Tensor:
        """A view of the real parts. Assigning to it overwrites them."""
        return Tensor._as_pairs(self).select(-1, 0) if self.dtype.is_complex else self

    @real.setter
    def real(self, value: Tensor | float) -> None:
        self.real.copy_(value)

    @property
    def imag(self) -> Tensor:
        """A view of the imaginary parts of a complex tensor. Assigning to it overwrites them."""
        if not self.dtype.is_complex:
            raise RuntimeError(f"imag is not implemented for tensors with non-complex dtypes, got {self.dtype}")
        return Tensor._as_pairs(self).select(-1, 1)

    @imag.setter
    def imag(self, value: Tensor | float) -> None:
        self.imag.copy_(value)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of a 0-d tensor")
        return self._array.layout.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        if not self.ndim:
            raise TypeError("iteration over a 0-d tensor")
        return iter(self.unbind())

    # Its side of autograd.

    @property
    def requires_grad(self) -> bool:
        """Whether `backward` computes a gradient for this tensor."""
        return history(self) is not None

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        if not isinstance(value, bool):
            raise RuntimeError("requires_grad must be a bool")
        if not self.is_leaf:
            raise RuntimeError("you can only change requires_grad flags of leaf variables. Use detach() instead.")
        if not value:
            self._edge = None
            return
        if not self.dtype._inexact:
            raise RuntimeError(f"only Tensors of floating point dtype, or complex, can require gradients: {self.dtype}")
        self._leaf = self._leaf or Leaf(self)
        self._edge = self._edge or (self._leaf, 0)
        standalone(self)  # a leaf is its own root

    @property
    def grad_fn(self) -> Node | None:
        """The recorded op that made this tensor, or None for a leaf."""
        edge = history(self)
        return None if edge is None or isinstance(edge[0], Leaf) else edge[0]

    @property
    def is_leaf(self) -> bool:
        """Whether no recorded op made this tensor."""
        return self.grad_fn is None

    @property
    def retains_grad(self) -> bool:
        """Whether this tensor is no leaf, and `retain_grad` has been called on it."""
        keepers = self.grad_fn and self.grad_fn.keepers
        return any(each() is self for each in (keepers or {}).values())

    @property
    def grad(self) -> Tensor | None:
        """The sum of the gradients that `backward` has computed for this tensor, or None."""
        return self._grad

    @grad.setter
    def grad(self, value: Tensor | None) -> None:
        if value is not None:
            if not isinstance(value, Tensor):
                raise TypeError(f"grad must be a Tensor or None, got {type(value).__name__}")
            if value.shape != self.shape or not dtypes.alike(value.dtype, self.dtype):
                raise RuntimeError(
                    f"grad is {value.dtype} {list(value.shape)}, but the tensor is {self.dtype} {list(self.shape)}"
                )
            value = value._conform(self._spec())._expose()
        self._grad = value

    @grad.deleter
    def grad(self) -> None:
        self._grad = None

    @property
    def data(self) -> Tensor:
        """Like `detach()`, but `backward` does not notice writes to it. Assigning replaces the elements, also for a
        `backward` that is still to come, and the tensor goes on counting only its own writes."""
        result = self._detached() if type(self) is Tensor else self.detach()
        result._counter = WriteCounter()
        return result

    @data.setter
    def data(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise TypeError(f"data must be a Tensor, got {type(value).__name__}")
        if self._edge and not value.dtype._inexact:
            raise RuntimeError(f"data of a tensor that requires gradients must be floating point, not {value.dtype}")
        self._set_array(value._array)

    def _set_array(self, array: Array) -> None:
        self._array = array
        if self._leaf:
            self._leaf.specs = [self._spec()]

    @property
    def _version(self) -> int:
        """Grows with each in-place write to this tensor, or to a view of it."""
        cannot_repeat("reads a tensor's version")
        return self._counter.version

    def _spec(self) -> Spec:
        return self._array.layout, self._array.storage.backend

    # What the walk asks of a gradient.

    def _conform(self, spec: Spec) -> Tensor:
        """This gradient, summed over broadcast dimensions and converted to suit the tensor that it is for."""
        layout, backend = spec
        array, dtype, shape = self._array, layout.dtype, layout.shape
        if array.layout.shape != shape:
            terms = self.float() if array.layout.dtype._narrow_float and dtype is dtypes.float32 else self
            return terms._summed_to(shape)._conform(spec)
        if array.layout.dtype is dtype and array.storage.backend is backend:
            return self
        grad = self._over_samples(backend) if live else self
        return (grad if dtype.is_complex else grad.real).to(backend.device, dtype)

    def _expose(self) -> Tensor:
        self._array.storage.exposed = True
        return self

    def _accumulate(self, grad: Tensor) -> None:
        if not self._leaf:
            self._add_to_grad(grad)
        elif self._edge:  # unless it was frozen since the forward pass
            with self._leaf.lock:  # threads may share a parameter
                self._add_to_grad(grad)

    def _add_to_grad(self, grad: Tensor) -> None:
        if self._grad is not None:
            self._grad = (
                self._grad + grad if mode.enabled or self._grad.requires_grad else self._grad.add_(grad)
            )._expose()
            return
        array, wanted = grad._array, self._array.layout.fresh(grad._array.layout.dtype)
        if mode.enabled or array.storage.exposed or array.layout is not wanted:
            self._grad = grad.new_empty_strided(wanted.shape, wanted.strides).copy_(grad)._expose()
        else:  # nobody else can reach this memory, so it needs no copy
            self._grad = wrap(array)._expose()


Sub = TypeVar("Sub", bound=Tensor)
FIELDS = [name for name in Tensor.__slots__ if not name.startswith("__")]
dispatch.mark_inert(Tensor)


def wrap(array: Array) -> Tensor:
    """A tensor with no history."""
    tensor = object.__new__(Tensor)
    tensor._array, tensor._counter = array, array.storage.counter
    tensor._edge = tensor._leaf = tensor._grad = tensor._base = tensor._base_edge = tensor._stands_for = None
    tensor._unlinked = tensor._hides_history = False
    return tensor


def history(tensor: Tensor) -> Edge | None:
    """Where a tensor's gradient goes. A view catches up here with in-place ops on its base."""
    base = tensor._base
    if base is not None and base._edge is not tensor._base_edge:
        tensor._follow_base()
    return tensor._edge


def tracked(*values: object) -> bool:
    """Whether an op on these would be differentiated: recorded, or followed by forward mode."""
    if mode.enabled:
        for each in values:
            if isinstance(each, Tensor) and history(each):
                return True
    return bool(live and followers_of(values))


def root(x: Tensor) -> Tensor:
    """The tensor that `x` is a view of, or else `x`."""
    return x if x._base is None else x._base


def standalone(view: Tensor) -> Tensor:
    """Cut a view's ties to its base, which is an op's temporary or no longer its root."""
    view._base = view._base_edge = None
    view._unlinked = view._hides_history = False
    return view


def _as_class(result: Any, cls: type[Tensor]) -> Any:
    if isinstance(result, Tensor):
        return result if isinstance(result, cls) else result.as_subclass(cls)
    if isinstance(result, (tuple, list)) and any(isinstance(each, (Tensor, tuple, list)) for each in result):
        return getattr(result, "_make", type(result))([_as_class(each, cls) for each in result])
    return result

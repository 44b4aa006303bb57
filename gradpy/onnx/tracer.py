"""Writes down the primitives that one run of a model applies."""

from __future__ import annotations

import contextlib
import inspect
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import DisableTorchFunction, TorchFunctionMode
from gradpy._tensor.tensor import wrap
from gradpy.backends.array import Array, Storage
from gradpy.backends.base import Backend
from gradpy.backends.batched import levels_of
from gradpy.core import dtypes, pytree
from gradpy.core.layout import Layout
from gradpy.engine.transforms import current, live
from gradpy.onnx.aliases import Alias
from gradpy.onnx.errors import OnnxExporterError, called_function, users_frame, users_line, warn
from gradpy.onnx.graph import Graph, UntranslatableError, Value, shaped
from gradpy.onnx.translations import COMPOSED, FALLBACKS, LAYERS, OPAQUE, PRIMITIVES, views
from gradpy.primitives.bind import Primitive, alias, backend_of, bind
from gradpy.primitives.copy import copied
from gradpy.primitives.inplace import bind_
from gradpy.primitives.memory import upload

# The ops whose whole purpose is to hand a tensor's elements to Python.
_READERS = {
    "item",
    "tolist",
    "numpy",
    "__array__",
    "__bool__",
    "__int__",
    "__float__",
    "__index__",
    "equal",
    "allclose",
}

_SEAM = 4  # frames from a mode out to whoever called the op
_MOST_ELEMENTS = 2**23  # that a rehearsal computes at once, unless the example came close


class _Hollow(Storage):
    """Memory for a result that is not computed. It takes none until something, such as `print`, looks at it."""

    __slots__ = ("_owner",)

    def __getattr__(self, name: str) -> Any:
        if name != "data":
            raise AttributeError(name)
        self._owner = self.backend.upload(np.zeros(self.nbytes // 8 + 1, np.int64)).storage
        self.data = self._owner.data
        return self.data


def hollow(backend: Backend, layout: Layout) -> Tensor:
    storage = _Hollow(backend, None, layout.end * layout.dtype.itemsize)
    del storage.data
    return wrap(Array(storage, layout))


class Tracer(TorchFunctionMode):
    """Sees primitives as the thread's tracer. As a mode it sees the ops that they serve, and translates a few whole.

    Given the tracer of an `earlier` run, this one is a rehearsal: it computes nothing that depends on the inputs.
    """

    def __init__(
        self, opset: int, names: Mapping[Array, str], weights_vary: bool, strict: bool, earlier: Tracer | None
    ) -> None:
        self.graph = Graph(opset)
        self.reads: list[np.ndarray] = []
        self.path: list[Any] = []  # the instructions outside gradpy that have called ops
        self.ones: dict[int, int] = {}  # by the place in that, the sizes of 1 in the last op's result
        self.largest = 0  # elements in a result that does not depend on the inputs
        self.changed: list[str] = []  # the names of the parameters and buffers that were written
        self._names, self._weights_vary, self._strict, self._earlier = names, weights_vary, strict, earlier
        self._op, self._is_users = "", False
        self._aliases: weakref.WeakKeyDictionary[Array, Alias] = weakref.WeakKeyDictionary()
        self._made: weakref.WeakKeyDictionary[Storage, Alias] = weakref.WeakKeyDictionary()
        self._outside: dict[Storage, dict[Layout, Alias]] = {}  # the memory that no primitive of this run made
        self._overwritten: dict[Alias, tuple[Array, np.ndarray]] = {}  # parts of that, with their old elements

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        """Afterwards, the tensors that were there before have their old elements again."""
        live.append(None)
        current.tracer = self
        try:
            with self:
                yield
        finally:
            current.tracer = None
            live.pop()
            for array, old in reversed(self._overwritten.values()):
                wrap(array).copy_(upload(array.storage.backend, old))

    @contextlib.contextmanager
    def _paused(self) -> Iterator[None]:
        current.tracer = None
        try:
            with DisableTorchFunction():
                yield
        finally:
            current.tracer = self

    # Tensors and their values.

    def define(self, x: Tensor, value: Value) -> Alias:
        """Give a value to a tensor that has new memory."""
        array = x._array
        root = self._aliases[array] = self._made[array.storage] = Alias(array.layout, self.graph.cast(value, x.dtype))
        return root

    def value_of(self, x: Tensor) -> Value:
        g, layout = self.graph, x._array.layout
        if layout.dtype is dtypes.position:
            addresses = g.addresses(layout.shape, layout.strides, layout.offset)
            return g.expand(addresses, layout.shape) if 0 in layout.strides else shaped(addresses, layout.shape)
        value = self._alias(x).value(g)
        if value.problem and not value.varies and not levels_of(backend_of(x)):
            return g.constant(_elements(x._array), x.dtype)  # it is the same for every input
        return value

    def varies(self, x: Any) -> bool:
        return isinstance(x, Tensor) and x.dtype is not dtypes.position and self._alias(x).varies

    def _alias(self, x: Tensor) -> Alias:
        array = x._array
        if array not in self._aliases:
            if root := self._made.get(array.storage):
                self._aliases[array] = Alias(
                    array.layout, None, root, views.strided(self.graph, root.layout, array.layout)
                )
            else:
                known = self._outside.setdefault(array.storage, {})
                if array.layout not in known:
                    known[array.layout] = Alias(array.layout, self._given(x, known))
                self._aliases[array] = known[array.layout]
        return self._aliases[array]

    def _given(self, x: Tensor, neighbours: Mapping[Layout, Alias]) -> Value:
        g, array = self.graph, x._array
        if x.is_meta or x.layout is not Tensor.layout or levels_of(backend_of(x)):
            return g.impossible("uses a tensor that is sparse or has no data", x.dtype, True)
        if any(each in self._overwritten and layout.overlaps(array.layout) for layout, each in neighbours.items()):
            return g.impossible("reads memory that was written through an unrelated tensor", x.dtype, True)
        if array not in self._names:
            return g.constant(_elements(array), x.dtype)
        weight = g.op("Weight", dtype=x.dtype, name=self._names[array])
        weight.data, weight.varies = array, self._weights_vary
        return weight

    # What the primitives report.

    def bind(self, primitive: Primitive, op: str, backend: Backend, args: Sequence[Any]) -> Any:
        self._locate(op)
        if primitive.make is alias:
            return self._view(primitive, op, backend, args)
        values = self._translated(primitive, args)
        if values is None:
            return self._composed(primitive, args)
        if self._earlier is not None and any(each.varies for each in values) and not current.levels:
            layout = primitive.shape(*args)  # type: ignore[misc]
            result = [hollow(backend, each) for each in layout] if type(layout) is list else hollow(backend, layout)
        else:
            with self._paused():
                result = bind(primitive, op, backend, *args)
        for each, value in zip(result if isinstance(result, (list, tuple)) else [result], values):
            if isinstance(each, Tensor):
                self.define(each, value)
        return result

    def bind_(self, primitive: Primitive, op: str, target: Tensor, args: Sequence[Any]) -> Tensor:
        self._locate(op)
        written = self._about_to_write(target)
        written.root.written = True
        (value,) = self._translated(primitive, args) or []
        if current.levels and (value.varies or written.varies):
            raise OnnxExporterError(f"onnx.export: {self.graph.origin} has no translation under vmap")
        if self._earlier is None or not (value.varies or written.varies):
            with self._paused():
                bind_(primitive, op, target, *args)
        written.write(self.graph, self.graph.cast(value, target.dtype))
        return target

    def allocated(self, x: Tensor) -> None:
        self.define(x, self.graph.filled(tuple(x.shape), 0, x.dtype)).written = False

    def updating(self, op: str, target: Tensor) -> None:
        self._locate(op)
        self._about_to_write(target).write(self.graph, self.graph.impossible("has no translation", target.dtype, True))

    def read(self, x: Tensor) -> np.ndarray:
        if not self.varies(x):
            values = _elements(x._array)
        elif self._earlier is None:
            self._object_to_read()
            self.reads.append(values := _elements(x._array))
        elif len(self.reads) < len(self._earlier.reads) and self._earlier.reads[len(self.reads)].shape == x.shape:
            self.reads.append(values := self._earlier.reads[len(self.reads)])
        else:
            raise OnnxExporterError(f"onnx.export: what {users_line()} reads from a tensor changes with the size")
        values.flags.writeable = False  # a write through NumPy would not be traced
        return values

    def _object_to_read(self) -> None:
        name = self._op if self._is_users else called_function()
        what = f"{name} at {users_line()} reads values that depend on the inputs"
        if not (self._op in _READERS and self._is_users):
            raise OnnxExporterError(f"onnx.export: {what}, to choose a shape or a path, so it has no translation")
        if self._strict:
            raise OnnxExporterError(
                f"onnx.export: {what}, and a graph cannot follow them into Python. Use tensor ops such as where(), "
                "skip the line if is_in_onnx_export(), or pass dynamo=False to fix them at the example's."
            )
        warn(f"{what}. The graph has the example's, and may be wrong for other inputs.")

    def _locate(self, op: str) -> None:
        name = self._op.strip("_")
        self.graph.origin = f"{op if name in ('', op.strip('_')) else f'{name} (by {op})'} at {users_line()}"
        if current.followers:  # their work would go unseen
            raise OnnxExporterError(f"onnx.export: {self.graph.origin} has no translation in forward mode")

    def _translated(self, primitive: Primitive, args: Sequence[Any]) -> list[Value] | None:
        """A value for each result, or None to trace the primitive's fallback."""
        g, translate = self.graph, PRIMITIVES.get(primitive)
        if primitive.fallback and not translate and primitive not in OPAQUE:
            return None
        layout = primitive.shape(*args)  # type: ignore[misc]
        layouts = layout if type(layout) is list else [layout]
        varies = any(map(self.varies, args)) or primitive.name == "random"
        self.largest = max(self.largest, 0 if varies else layouts[0].numel)
        if self._earlier and self.largest > max(_MOST_ELEMENTS, 10 * self._earlier.largest):
            raise MemoryError("too large to rehearse")
        given = [self.value_of(x) if isinstance(x, Tensor) else x for x in args]
        values, why = [], "has no translation under vmap" if current.levels else "has no translation"
        if translate and not current.levels:
            try:
                made = translate(g, layouts[0], *given)
                values = made if isinstance(made, list) else [made]
            except UntranslatableError as error:
                if primitive.fallback or primitive in FALLBACKS:
                    return None
                why = str(error)
        sources = [each for each in given if isinstance(each, Value)]
        return [*values, *[g.impossible(why, each.dtype, varies, *sources) for each in layouts[len(values) :]]]

    def _composed(self, primitive: Primitive, args: Sequence[Any]) -> Any:
        """The fallback's results, laid out as the kernel's would be, since the model may count on that to view them."""
        result = FALLBACKS.get(primitive, primitive.fallback)(*args)  # type: ignore[misc]
        if type(result) is tuple and primitive.fits and primitive.fits(backend_of(result[0]), *args):
            return copied("clone", result[0], primitive.shape(*args)[0]), *result[1:]  # type: ignore[misc]
        return result

    def _view(self, primitive: Primitive, op: str, backend: Backend, args: Sequence[Any]) -> Any:
        with self._paused():
            result = bind(primitive, op, backend, *args)
        if args[0].dtype is not dtypes.position:
            parent = self._alias(args[0])
            parts = [each._array for each in (result if isinstance(result, list) else [result])]
            for array, (source, view) in zip(parts, views.of(self.graph, primitive, parent, parts, args[1:])):
                self._aliases[array] = Alias(array.layout, None, source, view)
        return result

    def _about_to_write(self, target: Tensor) -> Alias:
        written, storage = self._alias(target), target._array.storage
        root, known = written.root, self._outside.get(storage, {})
        if known and root not in self._overwritten:
            array = Array(storage, root.layout)
            self._overwritten[root] = array, _elements(array)
            if (value := root.value(self.graph)).op == "Weight":
                self.changed.append(value.attributes["name"])
        for layout, other in known.items():
            if other is not root and layout.overlaps(root.layout):
                why = "writes memory that is also read through an unrelated tensor"
                other.write(self.graph, self.graph.impossible(why, layout.dtype, True))
        return written

    # What the ops report.

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        outer, kwargs = (self._op, self._is_users), kwargs or {}
        frame, level = users_frame()
        self._op, self._is_users = func.__name__, level <= _SEAM
        if frame and self.path[-1:] != [place := (frame.f_code, frame.f_lasti)]:
            self.path.append(place)
        try:
            if func in COMPOSED:
                with self:
                    return inspect.unwrap(func)(*args, **kwargs)
            result = func(*args, **kwargs)
            if isinstance(result, Tensor):
                self.ones[len(self.path)] = result.shape.count(1)
            if func in LAYERS and not current.levels and not kwargs.keys() & {"out", "axis"}:
                self._translate_whole(func, result, args, kwargs)
            return result
        finally:
            self._op, self._is_users = outer

    def _translate_whole(self, func: Callable[..., Any], result: Any, args: Sequence[Any], kwargs: Any) -> None:
        """Replace the results' values. Nothing then needs those of the primitives."""
        self._locate(self._op)
        results = pytree.leaves(result, Tensor)
        args, kwargs = pytree.map(self.value_of, (args, kwargs), Tensor)
        with contextlib.suppress(UntranslatableError):
            made = LAYERS[func](self.graph, results[0]._array.layout, *args, **kwargs)
            for each, value in zip(results, made if isinstance(made, list) else [made]):
                self.define(each, value)


def _elements(array: Array) -> np.ndarray:
    return np.array(array.storage.backend.download(array))

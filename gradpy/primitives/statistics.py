"""Two numbers about each group of elements, in one pass. Norms use them where groups are long or few."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import tracked
from gradpy.backends.base import Statistic
from gradpy.core.layout import contiguous
from gradpy.core.shapes import Shape
from gradpy.primitives.bind import backend_of, with_levels_of
from gradpy.primitives.memory import empty
from gradpy.primitives.reduce import reduced_shape


def has_statistics(x: Tensor, *others: object) -> bool:
    """Whether the kernel may serve. It has no gradient, so a second derivative needs the composed form."""
    fused, layout = with_levels_of(others, backend_of(x)).fused, x._array.layout
    return bool(fused and layout.numel and not tracked(x, *others) and fused.can_bind(layout, layout))


def statistics(
    kind: Statistic, x: Tensor, dims: Shape, grad: Tensor | None = None, mean: Tensor | None = None
) -> list[Tensor]:
    """See `Fused.statistics`. The results keep `dims`, with a size of 1."""
    backend: Any = backend_of(x)
    layout = contiguous(x.dtype._compute, reduced_shape(x._array.layout.shape, dims, True))
    results = [empty(backend, layout) for _ in range(2)]
    given = (None if each is None else each._array for each in (x, grad, mean))
    backend.fused.statistics(kind, *given, dims, [each._array for each in results])
    return results

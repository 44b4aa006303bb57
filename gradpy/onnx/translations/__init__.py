"""Each translation takes the graph, the layout of the first result, and the arguments with values for the tensors.

It returns a value or a list of them, in any dtype, or raises `UntranslatableError`.
"""

from collections.abc import Callable
from typing import Any

from gradpy.onnx.translations import formulas, indexing, layers, products, recurrent, reductions
from gradpy.primitives import recurrence, resample, spectral
from gradpy.primitives.bind import Primitive

# A primitive that is not here is traced through its fallback, if it has one.
PRIMITIVES: dict[Primitive, Callable[..., Any]] = {
    **formulas.PRIMITIVES,
    **indexing.PRIMITIVES,
    **products.PRIMITIVES,
    **recurrent.PRIMITIVES,
    **reductions.PRIMITIVES,
}


def _axis_by_axis(x: Any, axes: resample.Axes) -> Any:
    for each in axes:
        x = resample.RESAMPLE.fallback(x, (each,))  # type: ignore[misc]
    return x


# For primitives whose own fallback is missing, or does not take all that their kernel does.
FALLBACKS: dict[Primitive, Callable[..., Any]] = {
    recurrence.RECURRENCE: recurrence.composed,
    resample.RESAMPLE: _axis_by_axis,
}

# Their fallbacks are made of other primitives that have no translation.
OPAQUE = (spectral.EIGH, spectral.SVD)

LAYERS, COMPOSED = layers.LAYERS, layers.COMPOSED

"""Hypothesis strategies that draw shapes, tensors, layer geometry and whole functions."""

try:
    import hypothesis  # noqa: F401
except ImportError as error:
    raise ImportError("gradpy.testing.strategies needs Hypothesis: run `pip install hypothesis`") from error

from gradpy.testing.strategies.arrays import broadcastable_shapes, dtypes, shapes, tensors
from gradpy.testing.strategies.graphs import Expression, expressions
from gradpy.testing.strategies.windows import ConvGeometry, PoolGeometry, conv_geometries, pool_geometries

__all__ = [
    "ConvGeometry", "Expression", "PoolGeometry", "broadcastable_shapes", "conv_geometries", "dtypes", "expressions",
    "pool_geometries", "shapes", "tensors",
]  # fmt: skip

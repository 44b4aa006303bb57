"""As strided: a view with any layout, which depends on how the input lies in memory."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core.layout import Layout
from gradpy.primitives.bind import Primitive, alias, backend_of, bind
from gradpy.primitives.record import Rule
from gradpy.primitives.relayout import relayout


def strided_view(x: Tensor, layout: Layout) -> Tensor:
    return bind(AS_STRIDED, "as_strided", backend_of(x), x, layout)


def _vjp(result: Tensor, x: Tensor, layout: Layout) -> list[Rule]:
    return [(x, _unstride, layout, x._array.layout)]


def _unstride(grad: Tensor, new: Layout, old: Layout) -> Tensor:
    total = relayout(grad, new, old)
    # Input elements with one address share its gradient.
    return total / relayout(grad.new_ones(old.shape), old, old) if old.may_overlap else total


AS_STRIDED = Primitive("as_strided", shape=lambda x, layout: layout, make=alias, vjp=_vjp)

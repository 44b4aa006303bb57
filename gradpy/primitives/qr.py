"""QR by Householder reflections: in LAPACK's packed form, which has no gradient, and as the two factors."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import tracked
from gradpy.backends.factoring import Factoring, column_major
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.concat import joined
from gradpy.primitives.factoring import by_columns, halved_diagonal, has_lapack, identity, jointly, run
from gradpy.primitives.record import Jointly
from gradpy.primitives.triangular import substituted, substituted_right

_BLOCK = 128  # reflectors that are applied together
TALLEST = 2**21  # rows that a GPU reflects as one column
_PIECE = 2**13


def packed_qr(a: Tensor) -> list[Tensor]:
    """R with the reflectors below it, and their weights."""
    return bind(PACKED_QR, "geqrf", backend_of(a), a)


def _shape(a: Tensor) -> list[Layout]:
    dtype, shape, _, _ = a._array.layout.fields
    return [column_major(dtype, shape), contiguous(dtype, (*shape[:-2], min(shape[-2:])))]


def _no_gradient(*rest: object) -> Tensor:
    raise NotImplementedError("the derivative for geqrf is not implemented. Use linalg.qr.")


PACKED_QR = Primitive(
    "geqrf",
    shape=_shape,
    forward=lambda backend, outs, a: run(backend, Factoring("geqrf"), outs, [a]),
    vjp=lambda result, a: Jointly([a], _no_gradient, []),  # type: ignore[arg-type]
)


def reflectors(packed: Tensor, count: int) -> Tensor:
    return packed[..., :count].tril(-1) + identity(packed, packed.shape[-2], count)


def reflected(vectors: Tensor, weights: Tensor, x: Tensor, adjoined: bool = False) -> Tensor:
    """`Q @ x` or `Q.mH @ x`, where `Q` is the product of `I - w v v'` over the columns `v` and their weights `w`.

    A block `V` of them subtracts `V Y`, where `(I + W U) Y = W V' x` and `U` is the part of `V' V` above its diagonal.
    """
    starts = range(0, max(weights.shape[-1], 1), _BLOCK)
    for start in starts if adjoined else reversed(starts):
        v, w = vectors[..., start : start + _BLOCK], weights[..., start : start + _BLOCK, None]
        w, rows = w.conj() if adjoined else w, v.mH
        x = x - v @ substituted(w * (rows @ v), w * (rows @ x), upper=not adjoined, unit=True)
    return x


def q_and_r(a: Tensor, columns: int) -> list[Tensor]:
    """With this many `columns` of Q."""
    return bind(QR, "qr", backend_of(a), a, columns)


def _factors_shape(a: Tensor, columns: int) -> list[Layout]:
    return [column_major(a.dtype, each) for each in ((*a.shape[:-1], columns), (*a.shape[:-2], columns, a.shape[-1]))]


def r_alone(a: Tensor) -> Tensor:
    k = min(a.shape[-2:])
    return q_and_r(a, k)[1] if tracked(a) or a.shape[-2] > TALLEST else by_columns(packed_qr(a)[0][..., :k, :].triu())


def _by_pieces(a: Tensor) -> list[Tensor]:
    """Factorises pieces of the rows as a batch, and then their triangles together with the rows that are left over."""
    count, columns, dim = a.shape[-2] // _PIECE, a.shape[-1], a.ndim - 2
    pieces, triangles = q_and_r(a[..., : count * _PIECE, :].unflatten(-2, (count, _PIECE)), columns)
    q, r = q_and_r(joined("cat", [triangles.flatten(-3, -2), a[..., count * _PIECE :, :]], dim, False), columns)
    top = pieces @ q[..., : count * columns, :].unflatten(-2, (count, columns))
    return [by_columns(joined("cat", [top.flatten(-3, -2), q[..., count * columns :, :]], dim, False)), r]


def _composed(a: Tensor, columns: int) -> list[Tensor]:
    if a.shape[-2] > TALLEST and columns == a.shape[-1] and a.numel():
        return _by_pieces(a)
    packed, weights = packed_qr(a)
    q = reflected(reflectors(packed, weights.shape[-1]), weights, identity(a, a.shape[-2], columns))
    return [by_columns(q), by_columns(packed[..., :columns, :].triu())]


def _gradient(of_q: Tensor | None, of_r: Tensor | None, q: Tensor, r: Tensor) -> Tensor:
    rows, (k, columns) = q.shape[-2], r.shape[-2:]
    if k > columns:
        raise RuntimeError("linalg.qr: with mode='complete', a matrix with more rows than columns has no gradient")
    of_q, of_r = (x.new_zeros(x.shape) if grad is None else grad for grad, x in ((of_q, q), (of_r, r)))
    inner, square = of_r @ r.mH - q.mH @ of_q, r[..., :k].mH
    if rows >= columns:
        half = halved_diagonal(inner.triu())
        return substituted_right(of_q + q @ (half + half.mH), square, upper=False)
    turn = substituted_right(q @ halved_diagonal((inner.mH - inner).tril()), square, upper=False)
    return q @ of_r + joined("cat", [turn, turn.new_zeros(*turn.shape[:-1], columns - k)], q.ndim - 1, False)


QR = Primitive(
    "qr",
    shape=_factors_shape,
    forward=lambda backend, outs, a, columns: run(backend, Factoring("qr"), outs, [a]),
    vjp=lambda result, a, columns: jointly(a, _gradient, result),
    fallback=_composed,
    fits=has_lapack,
    always_vjp=True,
)

"""Products written as sums over indices. Each becomes a matmul, or a pointwise product if nothing is summed."""

from __future__ import annotations

import itertools
import math
import operator
import string
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core.shapes import Shape, wrap_dims
from gradpy.ops.checks import tensor_list
from gradpy.ops.declare import FUNCTION, op
from gradpy.ops.matmul import matmul
from gradpy.primitives import placement

_LETTERS = string.ascii_uppercase + string.ascii_lowercase

Label = str | int  # a letter, or a dimension of the ellipsis counted from the end


class _Term(NamedTuple):
    """A tensor with a different label on each dimension."""

    tensor: Tensor
    labels: list[Label]

    def arranged(self, *groups: list[Label]) -> Tensor:
        """The tensor with its dimensions in the order of the groups."""
        order = [self.labels.index(label) for group in groups for label in group]
        return self.tensor if order == sorted(order) else self.tensor.permute(order)

    def spread(self, labels: list[Label]) -> Tensor:
        """The tensor with a dimension for each of `labels`, of size 1 for those that it lacks."""
        sizes = dict(zip(self.labels, self.tensor.shape))
        return self.arranged([each for each in labels if each in sizes]).view([sizes.get(each, 1) for each in labels])

    def keeping(self, needed: set[Label]) -> _Term:
        """The sum over the other labels."""
        dims = [dim for dim, label in enumerate(self.labels) if label not in needed]
        return _Term(self.tensor.sum(dims), [each for each in self.labels if each in needed]) if dims else self


def _labels(subscripts: str, dots: int) -> list[Label]:
    """One operand's labels, or the result's, where an ellipsis stands for `dots` dimensions."""
    before, ellipsis, after = subscripts.partition("...")
    if not set(before + after) <= set(_LETTERS):
        raise RuntimeError(f"einsum(): subscripts are letters and at most one ellipsis, got {subscripts!r}")
    return [*before, *range(-dots if ellipsis else 0, 0), *after]


def _parse(equation: str, operands: list[Tensor]) -> tuple[list[list[Label]], list[Label]]:
    """The labels of each operand and of the result."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    parts = left.split(",")
    if len(parts) != len(operands):
        raise RuntimeError(f"einsum(): {equation!r} has {len(parts)} operands, but {len(operands)} were given")
    inputs = [_labels(part, x.ndim - len(_labels(part, 0))) for part, x in zip(parts, operands)]
    for part, labels, x in zip(parts, inputs, operands):
        if len(labels) != x.ndim:
            raise RuntimeError(f"einsum(): subscripts {part!r} do not fit an operand of shape {list(x.shape)}")
    counts = Counter(itertools.chain(*inputs))
    if not arrow:
        right = "..." + "".join(letter for letter in _LETTERS if counts[letter] == 1)
    output = _labels(right, sum(isinstance(label, int) for label in counts))
    if len(set(output)) < len(output) or not all(label in counts for label in output):
        raise RuntimeError(f"einsum(): each output subscript of {equation!r} must appear once, and in some operand")
    return inputs, output


def _term(x: Tensor, labels: list[Label]) -> _Term:
    """Take the diagonal for each repeated label, and drop the dimensions of size 1, which broadcast."""
    for label in labels:
        while labels.count(label) > 1:
            first, second, *_ = (dim for dim, each in enumerate(labels) if each == label)
            if x.shape[first] != x.shape[second]:
                raise RuntimeError(f"einsum(): subscript {label} repeats for unequal sizes in shape {list(x.shape)}")
            x = x.diagonal(0, first, second)
            labels = [*(each for dim, each in enumerate(labels) if dim not in (first, second)), label]
    return _Term(x.squeeze() if 1 in x.shape else x, [label for label, size in zip(labels, x.shape) if size != 1])


def _contract(a: _Term, b: _Term, kept: list[Label], sizes: dict[Label, int]) -> _Term:
    """Multiply two terms, and sum over the labels that are not in `kept`. The result follows the order of `kept`
    as far as a matmul can."""
    a, b = a.keeping({*kept, *b.labels}), b.keeping({*kept, *a.labels})
    labels = [each for each in kept if each in a.labels or each in b.labels]
    summed = [each for each in a.labels if each not in kept]
    batch = [each for each in labels if each in a.labels and each in b.labels]
    if not summed or batch == labels:  # for dot products, a matmul's tiles would be nearly empty
        product = a.spread(labels + summed) * b.spread(labels + summed)
        return _Term(product.sum(tuple(range(-len(summed), 0)), dtype=product.dtype) if summed else product, labels)
    if next(each for each in labels if each not in batch) in b.labels:
        a, b = b, a
    rows, columns = ([each for each in labels if each in x.labels and each not in batch] for x in (a, b))

    def matrices(term: _Term, *sides: list[Label]) -> Tensor:
        merged = (math.prod(sizes[each] for each in side) for side in sides)
        return term.arranged(batch, *sides).reshape(*(sizes[each] for each in batch), *merged)

    product = matmul(matrices(a, rows, summed), matrices(b, summed, columns))
    return _Term(product.view([sizes[each] for each in batch + rows + columns]), batch + rows + columns)


def _contract_all(terms: list[_Term], output: list[Label], sizes: dict[Label, int]) -> _Term:
    """Contract pair by pair, always the pair whose product is smallest."""

    def kept(pair: tuple[int, int]) -> list[Label]:
        others = (label for i, term in enumerate(terms) if i not in pair for label in term.labels)
        return list(dict.fromkeys([*output, *others]))

    def size(pair: tuple[int, int]) -> int:
        return math.prod(sizes[each] for each in kept(pair) if any(each in terms[i].labels for i in pair))

    while len(terms) > 1:
        first, second = pair = min(itertools.combinations(range(len(terms)), 2), key=size)
        terms[first] = _contract(terms[first], terms[second], kept(pair), sizes)
        del terms[second]
    return terms[0].keeping(set(output))


def _from_sublists(args: tuple[Any, ...]) -> tuple[str, Sequence[Any]]:
    """The equation and operands of `einsum(a, [0, 1], b, [1, 2], [0, 2])`."""

    def spelled(sublist: Sequence[Any]) -> str:
        if not all(each is ... or (isinstance(each, int) and 0 <= each < len(_LETTERS)) for each in sublist):
            raise ValueError(f"einsum(): a sublist holds an ellipsis and integers from 0 to 51, got {sublist}")
        return "".join("..." if each is ... else _LETTERS[each] for each in sublist)

    equation = ",".join(map(spelled, args[1::2]))
    return (f"{equation}->{spelled(args[-1])}", args[:-1:2]) if len(args) % 2 else (equation, args[::2])


@op(FUNCTION)
def einsum(*args: Any) -> Tensor:
    """Multiply tensors whose dimensions an equation labels, and sum over the labels that its result lacks.

    `einsum("bij,bjk->bik", a, b)` is a batched matmul. Without `->`, the result has the labels that appear once,
    in alphabetical order. `...` stands for the other dimensions, and a repeated label takes a diagonal.
    """
    if len(args) < 2:
        raise ValueError("einsum(): expected an equation and at least one operand")
    equation, given = (args[0], args[1:]) if isinstance(args[0], str) else _from_sublists(args)
    operands = tensor_list("einsum", given[0] if len(given) == 1 and isinstance(given[0], (list, tuple)) else given)
    inputs, output = _parse(equation, operands)
    terms = list(map(_term, operands, inputs))
    sizes: dict[Label, int] = {}
    for term in terms:
        for label, size in zip(term.labels, term.tensor.shape):
            if sizes.setdefault(label, size) != size:
                which = f"subscript {label}" if isinstance(label, str) else "the ellipsis"
                raise RuntimeError(f"einsum(): {which} has sizes {sizes[label]} and {size}, which do not broadcast")
    result = _contract_all(terms, output, sizes).spread(output)
    if len(operands) == 1:
        if set(inputs[0]) == set(output):
            return result  # a view
        if result._array.storage is operands[0]._array.storage:  # a sum over dimensions of size 1 is still a sum
            result = result.unsqueeze(0).sum(0)
    # The order of many contractions is ours to choose, so it must not decide whether `view` works afterward.
    return standalone(result.contiguous() if len(operands) > 2 else result)


def _summed_dims(a: Tensor, b: Tensor, dims: Any) -> tuple[Shape, Shape]:
    """The dimensions of each tensor that `tensordot` sums over."""
    if isinstance(dims, Tensor):
        dims = dims.item() if dims.numel() == 1 else dims.tolist()
    if not isinstance(dims, (list, tuple)):
        count = operator.index(dims)
        if not 0 <= count <= min(a.ndim, b.ndim):
            raise RuntimeError(f"tensordot: cannot sum {count} dimensions of {list(a.shape)} and {list(b.shape)}")
        dims = list(range(-count, 0)), list(range(count))
    left, right = (wrap_dims(each, x.ndim) for each, x in zip(dims, (a, b), strict=True))
    sizes = ([x.shape[dim] for dim in each] for each, x in ((left, a), (right, b)))
    if len(left) != len(right) or any(m != n and 1 not in (m, n) for m, n in zip(*sizes)):
        raise RuntimeError(
            f"tensordot: dimensions {list(left)} of {list(a.shape)} do not match {list(right)} of {list(b.shape)}"
        )
    return left, right


@op(FUNCTION)
def tensordot(a: Tensor, b: Tensor, dims: int | Sequence[Sequence[int]] | Tensor = 2) -> Tensor:
    """Sum products over the last `dims` dimensions of `a` and the first of `b`, or over two lists of dimensions."""
    left, right = _summed_dims(a, b, dims)
    a, b = placement.together("tensordot", a, b)
    shared = dict(zip(right, left))
    labels = [shared.get(dim, a.ndim + dim) for dim in range(b.ndim)]
    output = [label for label in (*range(a.ndim), *labels) if label not in left]
    return einsum(a, range(a.ndim), b, labels, output).to(a.dtype).contiguous()


@op
def inner(input: Tensor, other: Tensor) -> Tensor:
    """Return the dot product of every pair of rows: sums over the last dimension of both."""
    if not input.ndim or not other.ndim:
        return input * other
    if input.shape[-1] != other.shape[-1]:
        raise RuntimeError(f"inner: shapes {list(input.shape)} and {list(other.shape)} differ in the last dimension")
    return tensordot(input, other, ([-1], [-1]))


@op
def kron(input: Tensor, other: Tensor) -> Tensor:
    """Return the Kronecker product: a copy of `other` for each element of `input`, scaled by it."""
    rank = max(input.ndim, other.ndim)
    outer, block = ((1,) * (rank - x.ndim) + tuple(x.shape) for x in (input, other))
    product = input.view([n for size in outer for n in (size, 1)]) * other.view([n for m in block for n in (1, m)])
    return standalone(product.reshape([m * n for m, n in zip(outer, block)]))

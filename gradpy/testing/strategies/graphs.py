"""A strategy for random smooth functions, written as Python source so that a failure can be read and pasted."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape
from gradpy.ops.creation import empty
from gradpy.testing.strategies.arrays import shapes

Functions = Mapping[str, Callable[[Tensor], Tensor]]

# `a` is the latest value, `b` an earlier one or a new input, and `d` a dimension of `a`.
_ANYWHERE = (
    "{a}.sin()", "{a} + {b}", "{a} * {b}", "{b} - {a}", "{a} / (1 + {b} * {b})", "{a}.cos()", "{a}.tanh()",
    "{a}.sigmoid()", "{a}.erf()", "{a}.tanh().exp()", "(1 + {a} ** 2).log()", "(1 + {a} ** 2).sqrt()", "{a}[None]",
)  # fmt: skip
_MATMUL = "{a} @ {b}"
_ALONG_A_DIMENSION = (
    "{a}.sum({d})", _MATMUL, "{a}.mean({d}, keepdim=True)", "{a}.softmax({d})", "{a}.log_softmax({d})",
    "{a}.cumsum({d})", "{a}.flip({d})", "{a}.transpose({d}, -1)", "{a}.flatten({d})", "{a}[..., ::2]",
    "{a}[..., [0, -1, 0]]",
)  # fmt: skip
_GROWING = ("*", "@", "sum")  # products of these results would soon outgrow float32's accuracy


class Expression:
    """A function of one tensor for each of `shapes`. Its `repr` is its source."""

    def __init__(self, shapes: Sequence[Shape], steps: Sequence[str], functions: Functions) -> None:
        self.shapes, self._steps, self._functions = tuple(shapes), tuple(steps), functions

    def __call__(self, *inputs: Any) -> Any:
        scope: dict[str, Any] = dict(self._functions)
        exec(repr(self), scope)
        return scope["expression"](*inputs)

    def __repr__(self) -> str:
        arguments = ", ".join(f"x{i}" for i in range(len(self.shapes)))
        lines = [f"t{i} = {step}" for i, step in enumerate(self._steps[:-1])] + [f"return {self._steps[-1]}"]
        return "\n    ".join([f"def expression({arguments}):  # shapes {list(self.shapes)}", *lines])


@st.composite
def expressions(draw: st.DrawFn, *, max_steps: int = 6, functions: Functions | None = None) -> Expression:
    """Draw a smooth function that broadcasts, reduces, multiplies matrices, takes views and reuses values.

    `functions` names elementwise functions of your own to mix in. Each must accept any real number.
    """
    functions = dict(functions or {})
    own = [name + "({a})" for name in functions]
    inputs = [draw(shapes(min_dims=1, max_dims=3, max_side=3))]
    known, latest, large, steps = {"x0": inputs[0]}, "x0", set[str](), list[str]()

    def operand(name: str, template: str) -> str:
        return f"{name}.tanh()" if name in large and ("*" in template or "@" in template) else name

    for _ in range(draw(st.integers(1, max_steps))):
        shape = known[latest]
        builtin = st.sampled_from(_ANYWHERE + _ALONG_A_DIMENSION if shape else _ANYWHERE)
        template, other = draw(st.sampled_from(own) | builtin if own else builtin), latest
        if "{b}" in template:
            fitting = [name for name in known if _fits(template, shape, known[name])]
            other = draw(st.sampled_from([*fitting, f"x{len(inputs)}"]))
            if other not in known:
                known[other] = draw(_partners(template, shape))
                inputs.append(known[other])
        dim = draw(st.integers(0, len(shape) - 1)) if "{d}" in template else 0
        steps.append(template.format(a=operand(latest, template), b=operand(other, template), d=dim))
        result = f"t{len(steps) - 1}"
        if {latest, other} & large or any(each in template for each in _GROWING):
            large.add(result)
        known[result], latest = shape if template in own else _result(template, shape, known[other], dim), result
    return Expression(inputs, steps, functions)


def _result(template: str, a: Shape, b: Shape, dim: int = 0) -> Shape:
    step = Expression([a, b], [template.format(a="x0", b="x1", d=dim)], {})
    return tuple(step(empty(a, device="meta"), empty(b, device="meta")).shape)


def _fits(template: str, a: Shape, b: Shape) -> bool:
    try:
        _result(template, a, b)
    except RuntimeError:
        return False
    return True


def _partners(template: str, shape: Shape) -> st.SearchStrategy[Shape]:
    """Shapes for a new second operand."""
    if template == _MATMUL:
        return st.tuples(st.just(shape[-1]), st.integers(1, 3))
    sides = st.tuples(*(st.sampled_from([size, 1]) if size > 1 else st.integers(1, 3) for size in shape))
    return st.builds(lambda full, dropped: full[dropped:], sides, st.integers(0, len(shape)))

"""On random graphs, forward and reverse mode agree, and `vmap` equals a loop."""

from functools import partial

from hypothesis import given, settings
from hypothesis import strategies as st

import gradpy
from gradpy import func
from gradpy.autograd import gradcheck
from gradpy.testing import assert_close
from gradpy.testing import strategies as gs

close = partial(assert_close, rtol=1e-3, atol=1e-4)
WRITING = {"cube_": lambda x: x.tanh().clone().pow_(3), "halved": lambda x: x.new_zeros(2, *x.shape)[1].add_(x) / 2}
graphs = gs.expressions(functions=WRITING)
devices = st.sampled_from(["cpu"] * 4 + ["gpu"])  # each new kernel compiles


def inputs(data, shapes, device, **options):
    return tuple(data.draw(gs.tensors(shape, device=device, **options)) for shape in shapes)


@given(graphs, devices, st.data())
def test_forward_and_reverse_mode_agree(graph, device, data):
    args = inputs(data, graph.shapes, device)
    every = tuple(range(len(args)))
    close(func.jacfwd(graph, every)(*args), func.jacrev(graph, every)(*args))


@given(graphs, st.data())
def test_second_derivatives_agree(graph, data):
    args = inputs(data, graph.shapes, "cpu", dtype=gradpy.float64)
    modes = func.jacrev, func.jacfwd
    first, *others = (outer(inner(graph), -1)(*args) for outer in modes for inner in modes)
    assert_close(others, [first] * 3)


@given(graphs, devices, st.integers(1, 3), st.sampled_from([None, 2]), st.data())
def test_vmap_equals_a_loop(graph, device, size, chunk_size, data):
    places = st.tuples(*(st.none() | st.integers(0, len(shape)) for shape in graph.shapes))
    dims = data.draw(places.filter(lambda dims: set(dims) != {None}))
    shapes = [shape if dim is None else (*shape[:dim], size, *shape[dim:]) for shape, dim in zip(graph.shapes, dims)]
    args, every = inputs(data, shapes, device), tuple(range(len(dims)))

    def mapped(f):
        return func.vmap(f, dims, -1, chunk_size=chunk_size)

    def looped(f):
        return lambda *args: gradpy.stack(
            [f(*[x if dim is None else x.select(dim, i) for x, dim in zip(args, dims)]) for i in range(size)], -1
        )

    def gradient(f, argnums):
        return func.grad(lambda *args: f(*args).sin().sum(), argnums)

    close(*([over(graph)(*args), over(gradient(graph, -1))(*args)] for over in (mapped, looped)))
    close(*(gradient(over(graph), every)(*args) for over in (mapped, looped)))


@settings(max_examples=settings.default.max_examples // 2)
@given(graphs, st.data())
def test_gradcheck(graph, data):
    args = inputs(data, graph.shapes, "cpu", requires_grad=True)
    assert gradcheck(graph, args, fast_mode=True, check_forward_ad=True, check_batched_grad=True)

"""Every row of the table of ops: `vmap` equals a loop, and forward mode agrees with reverse mode."""

import numpy as np
import op_table
import pytest
from parity import Inputs, for_each, function_of, read

import gradpy
from gradpy import func
from gradpy.core import pytree

# Sparse tensors cannot be transformed. The others use or change the state of autograd, or give no tensors.
LEFT_OUT = ("sparse",)
ROWS = [row for row in op_table.load().values() if row.values and not any(each in row.name for each in LEFT_OUT)]
SOME = ROWS[::12]  # each shader takes time to compile


def as_function(row, sample):
    """The call as a function of its tensors that have gradients, and those."""
    inputs = Inputs(gradpy, "contiguous", False)
    leaves, tree = pytree.flatten(inputs.convert([list(sample.args), list(sample.kwargs.values())]))
    places = [i for i, each in enumerate(leaves) if isinstance(each, gradpy.Tensor) and each.requires_grad]

    def call(*tensors):
        given = dict(zip(places, tensors))
        copies = [
            x.clone() if isinstance(x := given.get(i, each), gradpy.Tensor) else x for i, each in enumerate(leaves)
        ]
        args, named = pytree.unflatten(copies, tree)
        return pytree.leaves(function_of(gradpy, row)(*args, **dict(zip(sample.kwargs, named))), gradpy.Tensor)

    return call, [leaves[i].detach() for i in places]


def like(tensors, seed):
    rng = np.random.default_rng(seed)
    drawn = [rng.uniform(-1, 1, (*x.shape, 2)) @ [1, 1j * x.is_complex()] for x in tensors]
    return [gradpy.tensor(each if x.is_complex() else each.real, dtype=x.dtype) for x, each in zip(tensors, drawn)]


def inexact(function):
    return lambda *args: [each for each in function(*args) if each.is_floating_point() or each.is_complex()]


def assert_close(got, want):
    for a, b in zip(got, want, strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        a, b = read(a) * 1.0, read(b) * 1.0
        np.testing.assert_allclose(a, b, 1e-3, 1e-4 * np.abs(b[np.isfinite(b)]).max(initial=1))


def check_vmap(row, sample):
    function, inputs = as_function(row, sample)
    if not inputs or not function(*inputs):
        return

    def with_gradients(*args):
        if not (outputs := inexact(function)(*args)):
            return function(*args)
        return [*function(*args), *func.vjp(inexact(function), *args)[1](like(outputs, 0))]

    for mapped in {(True,) * len(inputs), *(tuple(x is each for x in inputs) for each in (inputs[0], inputs[-1]))}:
        pairs = [[x, x * 0.75 if chosen else x] for x, chosen in zip(inputs, mapped)]
        want = [gradpy.stack(each) for each in zip(*(with_gradients(*args) for args in zip(*pairs)))]
        given = [gradpy.stack(pair, -1) if chosen else pair[0] for pair, chosen in zip(pairs, mapped)]
        try:
            got = gradpy.vmap(with_gradients, tuple(-1 if each else None for each in mapped))(*given)
        except RuntimeError as error:
            if row.meta or "cannot read the values" not in str(error):
                raise
            return
        assert_close(got, want)


def check_jvp(row, sample):
    function, inputs = as_function(row, sample)
    if not inputs or not (outputs := inexact(function)(*inputs)):
        return
    directions, weights = like(inputs, 1), like(outputs, 2)
    gradients = func.vjp(inexact(function), *inputs)[1](weights)
    tangents = func.jvp(inexact(function), tuple(inputs), tuple(directions))[1]
    assert [(each.shape, each.dtype) for each in tangents] == [(each.shape, each.dtype) for each in outputs]
    terms = [
        [read(a).conj() * read(b) for a, b in zip(*pair)] for pair in ((tangents, weights), (gradients, directions))
    ]
    pushed, pulled = (sum(each.real.sum() for each in side) for side in terms)
    if all(np.isfinite(read(each)).all() for each in (*inputs, *outputs, *gradients)):
        assert pushed == pytest.approx(pulled, abs=1e-4 * (1 + sum(np.abs(each).sum().item() for each in terms[1])))


@pytest.mark.parametrize("check", [check_vmap, check_jvp])
@pytest.mark.parametrize(
    ("row", "device"), [*((x, "cpu") for x in ROWS), *((x, "gpu") for x in SOME)], ids=lambda x: getattr(x, "name", x)
)
def test_transform(row, device, check):
    with gradpy.device(device):
        for_each(row, row.samples[: 3 if device == "cpu" else 1], lambda sample: check(row, sample))

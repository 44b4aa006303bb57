"""Every row of the table of ops, against PyTorch."""

import op_table
import pytest
import torch
from parity import (
    Inputs,
    assert_parity,
    assert_same_error,
    assert_same_values,
    for_each,
    function_of,
    gradients,
    observe,
    outcome,
    read,
)

import gradpy
from gradpy.ops.declare import FUNCTIONS, METHODS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch's, about the odd inputs

ROWS = op_table.load()

# These are no functions from tensors to values that PyTorch could supply, and have tests of their own.
TESTED_ELSEWHERE = {
    "data_ptr", "is_set_to", "is_shared", "set_", "share_memory_", "storage", "untyped_storage", "new_empty_strided",
    "asarray", "from_dlpack", "register_post_accumulate_grad_hook", "pin_memory", "get_device", "is_storage",
    "from_numpy", "numpy", "cpu", "cuda", "backward", "register_hook", "retain_grad", "requires_grad_",
    "set_printoptions", "frombuffer", "half", "bfloat16", "result_type", "cdouble", "chalf", "is_inference",
    "is_pinned", "record_stream",
}  # fmt: skip


def rows(keep=lambda row: True):
    chosen = [row for row in ROWS.values() if keep(row)]
    return pytest.mark.parametrize("row", chosen, ids=[row.name for row in chosen])


def layouts(device, row):
    """Each layout with its samples. Every new kernel takes time to compile, so the GPU runs fewer."""
    everything = row.samples + row.edges
    if device == "gpu":
        return {"contiguous": everything, "strided": row.samples}
    return dict.fromkeys(("contiguous", "transposed", "strided"), everything)


@rows()
def test_values_and_gradients(row, device):
    for layout, samples in layouts(device, row).items():
        for_each(row, samples, lambda sample: assert_parity(row, sample, layout))  # noqa: B023


@rows()
def test_on_the_smallest_gpu(row, smallest):
    for_each(row, row.samples + row.edges, lambda sample: assert_parity(row, sample))


@rows(lambda row: row.values)
def test_second_derivatives_and_shared_memory(row):
    """Both are decided above the backends, so one device is enough."""
    with gradpy.device("cpu"):
        for_each(row, row.samples, lambda sample: assert_parity(row, sample, thorough=True))


@rows(lambda row: function_of(gradpy, row, in_place=True) and function_of(torch, row, in_place=True))
def test_in_place(row, device):
    for layout, samples in layouts(device, row).items():
        chosen = row.samples[:1] if device == "gpu" else samples
        for_each(row, chosen, lambda sample: assert_parity(row, sample, layout, in_place=True))  # noqa: B023


# For `2 / x`, `kron`, `polar` and broadcast batches, PyTorch happens to save another tensor than the input.
SAVES_AN_INPUT = {"kron", "__truediv__", "polar", "matmul", "scaled_dot_product_attention"}


@pytest.mark.parametrize(
    ("row", "written"),
    [
        pytest.param(row, written, id=f"{row.name}-{written}")
        for row in ROWS.values()
        for written in ("inputs", "outputs", "outputs made under no_grad")
        if row.values and not (written == "inputs" and row.name in SAVES_AN_INPUT)
    ],
)
def test_what_pytorch_lets_be_overwritten_may_be(row, written):
    """An op that saved more tensors than PyTorch's, or returned a hidden view, would refuse working code."""

    def run(lib, sample):
        inputs = Inputs(lib, "transposed", in_place=False)
        with lib.set_grad_enabled("no_grad" not in written):
            outputs = [each for each in inputs.call(function_of(lib, row), sample) if isinstance(each, lib.Tensor)]
        factor = lib.tensor(1.5, requires_grad=True)
        for each in inputs.leaves if written == "inputs" else outputs:
            if each.is_floating_point():
                each.detach().mul_(2) if written == "inputs" else each.mul_(factor)
        return [read(each) for each in gradients(lib, outputs, inputs.leaves)]

    def check(sample):
        want = outcome(run, torch, sample)
        if not isinstance(want, Exception):
            for pair in zip(run(gradpy, sample), want, strict=True):
                assert_same_values(*pair)

    with gradpy.device("cpu"):
        for_each(row, row.samples + row.edges, check)


# PyTorch's results follow the input's order in memory here, or are transposed. gradpy's are contiguous.
CONTIGUOUS = {"addr", "kron", "__getitem__", "nonzero", "argwhere", "unravel_index", "sort", "argsort"}


@rows(lambda row: row.name not in CONTIGUOUS)
def test_strides(row):
    """They decide whether `view` works on a result."""

    def strides(lib, sample, layout):
        outputs = Inputs(lib, layout, in_place=False).call(function_of(lib, row), sample)
        tensors = [each for each in outputs if isinstance(each, lib.Tensor) and each.numel()]
        return [[step for step, size in zip(each.stride(), each.shape) if size > 1] for each in tensors]

    def check(sample):
        for layout in "contiguous", "transposed", "strided":
            if not isinstance(want := outcome(strides, torch, sample, layout), Exception):
                assert strides(gradpy, sample, layout) == want, layout

    with gradpy.device("cpu"):
        for_each(row, row.samples, check)


@rows(lambda row: row.meta)
def test_shapes_on_meta(row):
    def describe(lib, sample):
        inputs = Inputs(lib, "contiguous", in_place=False)
        outputs = inputs.call(function_of(lib, row), sample)
        tensors = [each for each in outputs if isinstance(each, lib.Tensor)]
        tracked = [each for each in tensors if each.requires_grad]
        if lib is gradpy and tracked and inputs.leaves:
            gradpy.autograd.backward(tracked, [gradpy.ones_like(each) for each in tracked])
            assert all(leaf.grad is None or leaf.grad.shape == leaf.shape for leaf in inputs.leaves)
        assert lib is torch or all(each.is_meta for each in tensors)
        return [(tuple(each.shape), str(each.dtype).split(".")[1]) for each in tensors]

    def check(sample):
        assert describe(gradpy, sample) == describe(torch, sample)

    with gradpy.device("meta"):
        for_each(row, row.samples, check)


@rows(lambda row: row.errors)
def test_errors(row, device):
    def check(sample):
        want, got = (outcome(observe, lib, row, sample, "contiguous", False, False) for lib in (torch, gradpy))
        assert isinstance(want, Exception), "PyTorch accepts this"
        assert_same_error(got, want)

    for_each(row, row.errors, check)


@rows()
def test_pytorch_accepts_the_samples(row):
    """Otherwise a mistyped sample would pass, by raising in both libraries."""
    assert row.samples
    for_each(row, row.samples, lambda sample: observe(torch, row, sample, "contiguous", False, False))


def test_every_public_op_has_a_row():
    names = {name for name in (*FUNCTIONS, *METHODS) if not name.startswith("_")}
    assert not {name for name in names - TESTED_ELSEWHERE if name not in ROWS and name.removesuffix("_") not in ROWS}

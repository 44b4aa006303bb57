"""The table of ops again, in the 16-bit floats and the narrow integers."""

import numpy as np
import op_table
import pytest
import torch
from parity import Inputs, assert_same_values, for_each, function_of, outcome

import gradpy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = [row for row in op_table.load().values() if row.values]
TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2}  # of the largest value
BY_TYPE = {"type", "new", "new_tensor", "tensor", "as_tensor", "promotion", "view_as_own_dtype", "element_size"}
# Each new kernel takes time to compile, so the GPU runs one op for each kernel.
KERNELS = (
    "add exp sum max cumsum argsort matmul conv2d max_pool2d softmax gather scatter_add scaled_dot_product_attention"
)


class Narrowed(Inputs):
    def __init__(self, lib, wide, narrow, widen_again=False):
        super().__init__(lib, "contiguous", in_place=False)
        self.wide, self.narrow, self.widen_again = wide, getattr(lib, narrow), widen_again

    def tensor(self, values):
        tensor = self.lib.tensor(np.array(values))
        if values.dtype == self.wide:
            tensor = tensor.to(self.narrow).to(tensor.dtype if self.widen_again else self.narrow)
        if values.dtype.kind == "f" and not isinstance(values, op_table.Constant):
            self.leaves.append(tensor.requires_grad_())
        return tensor


def results(lib, row, sample, *narrowing):
    inputs = Narrowed(lib, *narrowing)
    outputs = [each for each in inputs.call(function_of(lib, row), sample) if isinstance(each, lib.Tensor)]
    tracked = [each for each in outputs if each.requires_grad]
    grads = []
    if tracked and inputs.leaves:
        upstream = [lib.tensor(op_table.ints(*x.shape, seed=i)).to(x.dtype) / 8 for i, x in enumerate(tracked)]
        grads = lib.autograd.grad(tracked, inputs.leaves, upstream, allow_unused=True)
        grads = [lib.zeros_like(leaf) if grad is None else grad for grad, leaf in zip(grads, inputs.leaves)]
    return [(str(x.dtype).partition(".")[2], x.detach().cpu().double().numpy()) for x in (*outputs, *grads)]


def cases(on_gpu):
    chosen = [row for row in ROWS if row.name not in BY_TYPE]
    pairs = [(row, "cpu") for row in chosen] + [(row, "gpu") for row in chosen if row.name in on_gpu.split()]
    return pytest.mark.parametrize(("row", "where"), pairs, ids=[f"{row.name}-{where}" for row, where in pairs])


@cases(KERNELS)
@pytest.mark.filterwarnings("ignore:GPUs have no float64")
def test_16_bit_floats_keep_their_type_and_come_close_to_float32(row, where):
    def check(sample):
        for name, tolerance in TOLERANCES.items():
            narrow, wide = (outcome(results, torch, row, sample, np.float32, name, widen) for widen in (False, True))
            if isinstance(narrow, Exception) or isinstance(wide, Exception):
                continue
            got = results(gradpy, row, sample, np.float32, name)
            for (ours, values), (theirs, rounded), (_, exact) in zip(got, narrow, wide, strict=True):
                assert ours == theirs
                scale = tolerance * np.abs(exact[np.isfinite(exact)]).max(initial=1)
                if not np.allclose(values, rounded, 0, scale, equal_nan=True):  # PyTorch may round more often
                    np.testing.assert_allclose(values, exact, 0, scale)

    with gradpy.device(where):
        for_each(row, row.samples, check)


@cases("add sum max cumsum argsort matmul floor_divide")
@pytest.mark.filterwarnings("ignore:GPUs have no float64")
def test_narrow_integers_are_as_in_pytorch(row, where):
    def check(sample):
        for name in "int8", "int16":
            if not isinstance(want := outcome(results, torch, row, sample, np.int32, name), Exception):
                for (ours, values), (theirs, expected) in zip(results(gradpy, row, sample, np.int32, name), want):
                    assert ours == theirs
                    assert_same_values(values, expected)

    with gradpy.device(where):
        for_each(row, [each for each in row.samples + row.edges if "int32[" in repr(each)], check)


@pytest.mark.parametrize(("name", "batch"), [("addmm", ()), ("baddbmm", (2,))])
def test_alpha_scales_a_float16_product_before_it_is_rounded(name, batch):
    def run(t):
        bias, x = (t.full((*batch, 2, 2), value, dtype=t.float16, requires_grad=True) for value in (8.0, 256.0))
        result = getattr(t, name)(bias, x, x, alpha=1 / 64)
        result.sum().backward()
        assert result.dtype is x.grad.dtype is t.float16
        return result.tolist(), x.grad.tolist(), bias.grad.tolist()

    assert run(gradpy) == run(torch)

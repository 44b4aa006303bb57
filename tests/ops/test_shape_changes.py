"""What the table of ops cannot say about shapes and indexing: launches, large sizes and refusals."""

import pytest
import torch
from op_table import floats, ints
from parity import assert_same_values, read

import gradpy


@pytest.mark.parametrize(
    "sample",
    [lambda x, i: x[i], lambda x, i: x[i, 1], lambda x, i: x.view(-1)[i : i + 7]],
    ids=["row", "one", "window"],
)
def test_slices_of_one_tensor_stack_in_one_launch(gpu, sample):
    values, order = ints(100, 4), ints(64, low=0, high=100).tolist()
    x, reference = gradpy.tensor(values), torch.tensor(values)
    before = gpu.stream.launches
    batch = gradpy.stack([sample(x, i) for i in order])
    assert gpu.stream.launches - before == 1
    assert batch.tolist() == torch.stack([sample(reference, i) for i in order]).tolist()


def test_a_large_scatter_reduce_is_exact(device):
    """Past 8,192 indices the GPU assigns in no fixed order, so nothing may depend on one."""
    index, values = ints(9000, low=0, high=50), floats(9000)
    got, want = (
        lib.zeros(51).scatter_reduce(0, lib.tensor(index), lib.tensor(values), "amin", include_self=False)
        for lib in (gradpy, torch)
    )
    assert_same_values(read(got), read(want))


def test_a_view_of_a_reshaped_in_place_tensor_keeps_its_gradient(device):
    def run(lib):
        x = lib.tensor(floats(2, 3), requires_grad=True)
        y = x * 2
        row = y[0]
        y.t_().unsqueeze_(0)[0, 1].mul_(3)
        (row.square().sum() + y[0, 2, 1]).backward()
        return read(x.grad)

    assert_same_values(run(gradpy), run(torch))


def test_what_is_unsupported_says_so():
    with pytest.raises(NotImplementedError, match="sparse_grad"):
        gradpy.ones(2).gather(0, gradpy.tensor([0]), sparse_grad=True)
    with pytest.raises(TypeError, match="deleting"):
        del gradpy.ones(2)[0]

"""Sizes past the limits of a loop, a dispatch and a binding, at their real values."""

import gradpy


def test_long_sum():
    assert gradpy.ones(20_000_000).sum().item() == 20_000_000


def test_more_workgroups_than_one_dispatch_takes(limited):
    with limited(software=False):
        x = gradpy.zeros(2 * 17_000_000, dtype=gradpy.uint8)[::2]
        assert (x + 1)[-1].item() == 1


def test_tensor_larger_than_a_binding():
    assert (gradpy.ones(2**25 + 1) + 1)[-1].item() == 2


def test_indexing_reducing_and_multiplying_across_bindings():
    x = gradpy.zeros(60000, 784)
    x[-1] = 3
    assert x[gradpy.tensor([0, 59999])].sum(1).tolist() == [0, 2352]
    assert x.sum().item() == 2352
    assert (x @ gradpy.ones(784))[-2:].tolist() == [0, 2352]


def test_many_tensors_in_one_cat():
    assert gradpy.cat([gradpy.tensor([i]) for i in range(100)]).tolist() == list(range(100))


def test_softmax_of_a_row_longer_than_a_loop():
    x = gradpy.full((70000,), -gradpy.inf)
    x[-1] = 0
    assert x.log_softmax(0)[-1].item() == 0


def test_pooling_gradient_reaches_across_a_wide_dilation():
    x = gradpy.arange(261.0 * 261).view(1, 1, 261, 261).requires_grad_()
    gradpy.max_pool2d(x, 2, 1, 0, 260).sum().backward()
    assert x.grad[0, 0, 260, 260].item() == 1

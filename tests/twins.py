"""Runs the same code on gradpy and on PyTorch, and compares what comes out."""

import numpy as np
import pytest
import torch

import gradpy


def flat(value):
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, (list, tuple)):
        return [leaf for each in value for leaf in flat(each)]
    return [value.detach().cpu().numpy() if isinstance(value, (torch.Tensor, gradpy.Tensor)) else value]


class Twin:
    """A library, with random tensors that are the same in both."""

    def __init__(self, lib):
        self.lib, self.nn, self.F = lib, lib.nn, lib.nn.functional
        self.rng = np.random.default_rng(0)

    def randn(self, *shape, grad=False):
        return self.lib.tensor(np.asarray(self.rng.standard_normal(shape), np.float32), requires_grad=grad)

    def randomized(self, module):
        with self.lib.no_grad():
            for parameter in module.parameters():
                parameter.copy_(self.randn(*parameter.shape) / 2)
        return module

    def gradients(self, output, inputs, create_graph=False):
        upstream = self.randn(*output.shape)
        return self.lib.autograd.grad(output, inputs, upstream, retain_graph=True, create_graph=create_graph)

    def derivatives(self, output, inputs):
        """The output, and its first and second derivatives."""
        first = self.gradients(output, inputs)
        # Squaring makes the upstream gradient depend on the inputs too.
        graphed = self.gradients(output * output, inputs, create_graph=True)
        total = sum((each * self.randn(*each.shape)).sum() for each in graphed)
        return output, first, graphed, self.gradients(total, inputs)


@pytest.fixture
def agree():
    """`agree(run)` checks that `run(twin)` returns the same for both libraries."""

    def check(run, tolerance=1e-4):
        for ours, theirs in zip(flat(run(Twin(gradpy))), flat(run(Twin(torch))), strict=True):
            if isinstance(theirs, np.ndarray):
                np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)
            else:
                assert ours == theirs

    return check


@pytest.fixture
def both_raise():
    """`both_raise(run)` checks that gradpy raises PyTorch's type of exception, and returns the message."""

    def check(run):
        with pytest.raises(Exception) as theirs:
            run(Twin(torch))
        with pytest.raises(theirs.type) as ours:
            run(Twin(gradpy))
        return str(ours.value)

    return check


@pytest.fixture
def launches(gpu):
    """`launches(run)` counts the kernels that `run()` launches."""

    def count(run):
        before = gpu.stream.launches
        run()
        return gpu.stream.launches - before

    return count


@pytest.fixture
def forbid_reads(gpu, monkeypatch):
    """After `forbid_reads()`, reading a value from the GPU fails the test."""
    return lambda: monkeypatch.setattr(type(gpu), "download", lambda *_: pytest.fail("a value was read back"))

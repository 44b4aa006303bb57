"""Whole training steps: they follow PyTorch's, stay on the GPU, and leak nothing."""

import gc

import numpy as np
import pytest
import torch

import gradpy


def network(lib, name):
    nn = lib.nn
    if name == "mlp":
        layers = [nn.Flatten(), nn.Linear(784, 128), nn.Sigmoid(), nn.Linear(128, 64), nn.Sigmoid(), nn.Linear(64, 10)]
    else:
        layers = [nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
        layers += [nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(1568, 10)]
    return nn.Sequential(*layers, nn.LogSoftmax(1))


@pytest.fixture(scope="module")
def batches(fashion_mnist):
    data = fashion_mnist(train=False)
    images = (data.data[:1280].numpy().astype(np.float32) - 73) / 90
    return list(zip(images.reshape(20, 64, 1, 28, 28), data.targets[:1280].numpy().reshape(20, 64)))


def steps(lib, model, batches):
    """Yields the loss of each Adam step."""
    optimizer = lib.optim.Adam(model.parameters(), lr=3e-3)
    for images, labels in batches:
        optimizer.zero_grad()
        loss = lib.nn.functional.nll_loss(model(lib.tensor(images)), lib.tensor(labels))
        loss.backward()
        optimizer.step()
        yield loss


def losses(run, count):
    return [next(run).item() for _ in range(count)]


@pytest.mark.parametrize("software", [True, False])
@pytest.mark.parametrize("name", ["mlp", "cnn"])
def test_twenty_adam_steps_follow_pytorch(limited, batches, name, software):
    torch.manual_seed(1)  # with 0, a ReLU's input is so near zero that float32 may flip it, as PyTorch's own does
    theirs, ours = network(torch, name), network(gradpy, name)
    ours.load_state_dict({key: gradpy.tensor(value.numpy()) for key, value in theirs.state_dict().items()})
    with limited(software=software):
        got = losses(steps(gradpy, ours, batches), 20)
    want = losses(steps(torch, theirs.double(), [(images.astype(float), labels) for images, labels in batches]), 20)
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-4)
    assert got[-1] < 0.9 * got[0]


@pytest.mark.parametrize(("name", "most"), [("mlp", 23), ("cnn", 32)])
@pytest.mark.usefixtures("many_bindings")
def test_step_launches_few_kernels_and_reads_nothing(gpu, monkeypatch, batches, name, most):
    run = steps(gradpy, network(gradpy, name), batches)
    next(run)
    monkeypatch.setattr(gpu.stream, "read", lambda *args: pytest.fail("the step read a value"))
    before = gpu.stream.launches
    next(run)
    assert gpu.stream.launches - before <= most


def test_memory_is_flat_without_the_cycle_collector(batches):
    run = steps(gradpy, network(gradpy, "cnn"), batches)
    losses(run, 3)
    gc.collect()
    gc.disable()
    try:
        before = gradpy.accelerator.memory_allocated(), gradpy.accelerator.memory_reserved()
        losses(run, 10)
        assert (gradpy.accelerator.memory_allocated(), gradpy.accelerator.memory_reserved()) == before
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_one_seed_gives_the_same_bits(batches):
    def run():
        gradpy.manual_seed(7)
        return losses(steps(gradpy, network(gradpy, "cnn"), batches), 4)

    assert run() == run()

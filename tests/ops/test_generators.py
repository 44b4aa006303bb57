"""cpu and each GPU have their own default generator."""

import copy
import os
import subprocess
import sys

import pytest

import gradpy
from gradpy import cuda
from gradpy.backends.gpu.runtime import adapters
from gradpy.ops import generator
from gradpy.utils.data import DataLoader


def numbers(device, **options):
    return gradpy.randint(1000, (3,), device=device, **options).tolist()


def both():
    return numbers("cpu"), numbers("gpu")


@pytest.fixture
def three_gpus(monkeypatch):
    monkeypatch.setattr(adapters, "usable_count", lambda: 3)
    monkeypatch.setattr(generator, "_gpus", {})


def test_draws_on_one_device_leave_the_others_alone():
    expected = both()
    gradpy.manual_seed(0)
    gradpy.rand(1, device="meta")
    assert (numbers("gpu"), numbers("cpu")) == expected[::-1]


@pytest.mark.parametrize("seed", [cuda.manual_seed, cuda.manual_seed_all, gradpy.mps.manual_seed])
def test_seeding_the_gpu_leaves_cpu_alone(seed, device):
    first = both()
    gradpy.manual_seed(7)
    second = both()
    gradpy.manual_seed(0)
    seed(7)
    assert both() == (first[0], second[1]) and (gradpy.initial_seed(), cuda.initial_seed()) == (0, 7)


def test_seeding_the_gpu_does_not_repeat_a_shuffle(device):
    loader, orders = DataLoader(range(20), 20, shuffle=True), set()
    for _ in range(4):
        cuda.manual_seed(7)
        orders.add(tuple(next(iter(loader)).tolist()))
    assert len(orders) == 4


@pytest.mark.parametrize("module", [cuda, cuda.random, gradpy.mps])
def test_a_gpus_state_is_its_own(module):
    state, (on_cpu, on_gpu) = module.get_rng_state(), both()
    module.set_rng_state(state)
    assert numbers("gpu") == on_gpu and numbers("cpu") != on_cpu


def test_the_default_state_covers_the_gpu_if_tensors_start_there(device):
    both()
    state, (on_cpu, on_gpu) = gradpy.get_rng_state(), both()
    gradpy.set_rng_state(state)
    assert numbers("cpu") == on_cpu and (numbers("gpu") == on_gpu) == (device == "gpu")


def test_the_default_generator_serves_the_default_device(device):
    numbers("cpu")
    assert gradpy.default_generator.manual_seed(4) is gradpy.default_generator
    expected = numbers(device), numbers(device)
    assert (numbers(device, generator=gradpy.manual_seed(4)), numbers(device)) == expected
    own = gradpy.Generator().set_state(gradpy.get_rng_state())
    copy.deepcopy(gradpy.default_generator).manual_seed(9)
    assert numbers(device, generator=own) == numbers(device)


def test_the_first_releases_numbers_and_states():
    gradpy.manual_seed(7)
    assert numbers("gpu") == [713, 690, 904]
    gradpy.seed()
    gradpy.set_rng_state(gradpy.tensor([7, *[0] * 7, 1, *[0] * 7], dtype=gradpy.uint8))
    assert numbers("gpu") == [55, 893, 953] and gradpy.initial_seed() == 7


def test_several_gpus(three_gpus):
    def seeds():
        return [each.initial_seed() for each in cuda.default_generators]

    with gradpy.random.fork_rng():
        cuda.manual_seed_all(1)
        assert seeds() == [1, 1, 1]
    cuda.manual_seed(2)
    states = cuda.get_rng_state_all()
    assert seeds() == [2, 0, 0]
    gradpy.manual_seed(3)
    cuda.set_rng_state(states[0], "cuda:2")
    assert seeds() == [3, 3, 2]
    cuda.set_rng_state_all(states)
    assert seeds() == [2, 0, 0] and cuda.get_rng_state(1).equal(states[1])
    cuda.seed_all()
    assert len(set(seeds())) == 1 and gradpy.initial_seed() == 3
    with pytest.raises(IndexError):
        cuda.get_rng_state(3)
    with pytest.raises(ValueError, match="GPU"):
        cuda.get_rng_state("cpu")


@pytest.mark.parametrize(
    ("options", "restored"),
    [({}, "cpu gpu"), ({"devices": [0]}, "cpu gpu"), ({"devices": []}, "cpu"), ({"enabled": False}, "")],
)
def test_fork_rng(options, restored, device):
    with gradpy.random.fork_rng(**options):
        on_cpu, on_gpu = both()
    assert (numbers("cpu") == on_cpu) == ("cpu" in restored)
    assert (numbers("gpu") == on_gpu) == ("gpu" in restored or (device == "gpu" and bool(restored)))


def test_the_gpu_can_be_seeded_when_there_is_none():
    script = "from gradpy import *; cuda.manual_seed(1); print(cuda.get_rng_state_all(), len(get_rng_state()))"
    hidden = os.environ | {"GRADPY_DEVICE": "cpu"}
    assert subprocess.check_output([sys.executable, "-c", script], env=hidden, text=True) == "[] 16\n"

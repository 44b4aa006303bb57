"""A worker has its own copy of the data set, also when it runs in the main process because of a GPU tensor."""

import argparse
import dataclasses
import gc
import itertools
import multiprocessing
import random
import threading
from collections import OrderedDict, defaultdict, deque

import numpy as np
import pytest

import gradpy
from gradpy import nn
from gradpy.utils import data
from gradpy.utils.data import DataLoader, get_worker_info


class Holder(data.Dataset):
    def __init__(self, held, read):
        self.anchor, self.held, self.read = gradpy.ones(1), held, read

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.read(self.held)


def loader(dataset, **options):
    return DataLoader(dataset, None, num_workers=2, multiprocessing_context="fork", **options)


@dataclasses.dataclass(slots=True)
class Slotted:
    count: int = 0


class Settings(dict):
    def __init__(self):
        self.__dict__ = self
        self.count = 0


def counted(holder):
    holder.count += 1
    return holder.count


def bumped(items):
    items[0] += 1
    return int(items[0])


def closure():
    count = 0

    def call():
        nonlocal count
        count += 1
        return count

    return call


def norm():
    return nn.BatchNorm1d(1, affine=False)


def stepped(weight):
    weight.grad = -gradpy.ones(1)
    gradpy.optim.SGD([weight], lr=1).step()
    return int(weight)


COUNTERS = {
    "list": (lambda: [0], bumped),
    "deque": (lambda: deque([0], 1), bumped),
    "defaultdict": (lambda: defaultdict(int), bumped),
    "OrderedDict": (lambda: OrderedDict({0: 0}), bumped),
    "set": (set, lambda held: held.add(len(held)) or len(held)),
    "slots": (Slotted, counted),
    "items as attributes": (Settings, lambda held: counted(held) and held["count"]),
    "namespace": (lambda: argparse.Namespace(count=0), counted),
    "closure": (closure, lambda held: held()),
    "iterator": (lambda: itertools.count(1), next),
    "array": (lambda: np.zeros(2), bumped),
    "large array": (lambda: np.zeros(1 << 20), bumped),
    "array and view": (lambda: (x := np.zeros(3), x[1:]), lambda held: bumped(held[1]) and int(held[0][1])),
    "cpu tensor": (lambda: gradpy.zeros(2, device="cpu"), lambda held: bumped(held.numpy())),
    "tensor": (lambda: gradpy.zeros(2), bumped),
    "tensor's data": (lambda: gradpy.zeros(2), lambda held: bumped(held.data)),
    "scattered": (lambda: gradpy.zeros(2), lambda held: int(held.index_add_(0, gradpy.tensor([0]), gradpy.ones(1))[0])),
    "optimized": (lambda: gradpy.zeros(1), stepped),
    "tensor and view": (lambda: (x := gradpy.zeros(3), x[1:]), lambda held: bumped(held[1]) and int(held[0][1])),
    "module": (norm, lambda held: (held(gradpy.ones(2, 1, device="gpu")), int(held.num_batches_tracked))[1]),
}


@pytest.mark.parametrize(("make", "read"), COUNTERS.values(), ids=COUNTERS)
def test_writes_stay_in_the_worker_and_end_with_the_epoch(make, read):
    dataset = Holder(make(), read)
    assert [list(loader(dataset)) for _ in range(2)] == [[1, 1, 2, 2]] * 2
    assert dataset[0] == 1


def test_persistent_workers_keep_their_copies():
    batches = loader(Holder(gradpy.zeros(1), bumped), persistent_workers=True)
    assert [list(batches), list(batches)] == [[1, 1, 2, 2], [3, 3, 4, 4]]


def test_workers_do_not_see_later_changes():
    dataset = Holder({"train": True, "x": gradpy.ones(2)}, lambda held: (held["train"], held["x"].sum().item()))
    batches = iter(loader(dataset))
    first = next(batches)
    dataset.held["train"] = False
    dataset.held["x"][0] = 5
    assert [first, *batches] == [[True, 2]] * 4 and dataset[0] == (False, 6)


def test_worker_info_has_the_copy():
    dataset = Holder([], lambda held: held is get_worker_info().dataset.held and held[0])
    assert list(loader(dataset, worker_init_fn=lambda i: get_worker_info().dataset.held.append(i))) == [0, 1, 0, 1]


def test_a_gpu_tensor_is_not_copied_unless_it_is_written(gpu):
    dataset = Holder(gradpy.zeros(1 << 18), lambda held: held[:2] + 1)
    gc.collect()
    gradpy.cuda.reset_peak_memory_stats()
    before = gpu.allocator.allocated
    batches = iter(loader(dataset))
    assert all(each.is_cuda for each in batches)
    dataset.held.add_(1)
    assert gpu.allocator.peak - before < dataset.held.nbytes


def test_a_batch_outlives_its_data_set():
    batch = next(iter(loader(Holder(gradpy.arange(4.0), lambda held: held[1:]))))
    gc.collect()
    others = [gradpy.zeros(4) for _ in range(8)]
    assert batch.tolist() == [1, 2, 3] and not others[0].any()


def test_what_cannot_be_copied_is_shared(tmp_path):
    class Closing(Holder):
        def __del__(self):
            self.held[0].close()

        def __getstate__(self):
            raise TypeError("cannot be pickled")

    def read(held):
        file, lock, stream, shared, mapped, sentinel = held
        with lock:
            shared.value += 1
            mapped += 1
        return file.write("."), next(stream), sentinel is marker

    marker, shared, mapped = object(), multiprocessing.Value("i"), np.memmap(tmp_path / "map", "i4", "w+", shape=1)
    file, stream = (tmp_path / "log").open("w"), (1 for _ in range(8))
    dataset = Closing([file, threading.Lock(), stream, shared, mapped, marker], read)
    for _ in range(2):
        assert list(loader(dataset)) == [[1, 1, True]] * 4
        gc.collect()
    assert shared.value == mapped[0] == 8


def test_a_long_chain_with_a_cycle():
    chain = first = []
    for _ in range(5000):
        chain = [chain]
    first.append(chain)
    assert list(loader(Holder(chain, len))) == [1] * 4


def test_gradients_reach_a_trained_tensor():
    weight = gradpy.ones(1, requires_grad=True)
    sum(loader(Holder(weight, lambda held: held * 2))).backward()
    assert weight.grad.tolist() == [8]


def test_held_random_functions_follow_the_workers_seeds():
    dataset = Holder((random.uniform, gradpy.default_generator), lambda held: (held[0](0, 1), held[1].initial_seed()))
    draws, seeds = zip(*loader(dataset))
    assert len(set(draws)) == 4 and seeds[1] == seeds[0] + 1


def test_a_timeout_ends_a_worker_that_hangs():
    release = threading.Event()
    try:
        with pytest.raises(RuntimeError, match=r"timed out after 0\.05 seconds"):
            list(loader(Holder(release, lambda held: held.wait(60)), timeout=0.05))
    finally:
        release.set()


def test_a_timeout_changes_nothing_else():
    def epoch(timeout):
        gradpy.manual_seed(0)
        dataset = Holder(None, lambda _: (get_worker_info().id, gradpy.rand(1, device="gpu").item(), random.random()))
        return list(loader(dataset, timeout=timeout)), gradpy.rand(1).item()

    assert epoch(60) == epoch(0)
    with pytest.raises(ZeroDivisionError):
        list(loader(Holder(0, lambda held: 1 / held), timeout=60))

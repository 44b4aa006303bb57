import contextlib
import multiprocessing
import os
import random
import select
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

import gradpy
from gradpy.utils import data
from gradpy.utils.data import DataLoader, get_worker_info

GLOBAL = {}


class Calls(data.Dataset):
    def __init__(self, function, length=8):
        self.function, self.length = function, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.function(index)


def forked(dataset, batch_size=None, **options):
    return DataLoader(dataset, batch_size, num_workers=2, multiprocessing_context="fork", **options)


@pytest.fixture(autouse=True)
def no_process_is_left():
    yield
    GLOBAL.clear()
    assert not multiprocessing.active_children()


def test_other_processes_give_the_same_batches():
    def epoch(workers):
        gradpy.manual_seed(1)
        samples = Calls(lambda i: (gradpy.full((30_000,), i), os.getpid()), 11)
        return list(DataLoader(samples, 2, True, num_workers=workers))

    alone, shared = epoch(0), epoch(3)
    assert len(shared) == 6 and all(a.equal(b) and b.is_cpu for (a, _), (b, _) in zip(alone, shared))
    assert len({int(pids[0]) for _, pids in shared} - {os.getpid()}) == 3


@pytest.mark.parametrize("held", ["cpu", "gpu"])
def test_each_worker_and_epoch_has_its_own_random_numbers(held):
    def draw(index, tensor=gradpy.ones(1, device=held)):  # noqa: B008
        assert get_worker_info().seed == gradpy.initial_seed()
        return gradpy.rand(()).item(), np.random.rand(), random.random()

    loader, outside = forked(Calls(draw, 4)), random.getstate()
    gradpy.manual_seed(1)
    epochs = [list(loader), list(loader)]
    assert len(set(np.ravel(epochs))) == 24
    assert (gradpy.initial_seed(), random.getstate(), get_worker_info()) == (1, outside, None)
    gradpy.manual_seed(1)
    assert list(loader) == epochs[0]


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("place", ["nowhere", "attribute", "global"])
def test_streams_are_shared_as_in_pytorch(place, drop_last):
    def batches(lib):
        class Stream(lib.IterableDataset):
            def __iter__(self):
                for i in self.share:
                    yield i * int(GLOBAL["one"]) if place == "global" and lib is data and i > 4 else i

        def take_share(number):
            lib.get_worker_info().dataset.share = [range(3), range(3, 10)][number]

        stream = Stream()
        stream.held = GLOBAL["one"] if place == "attribute" else None
        options = {"drop_last": drop_last, "worker_init_fn": take_share, "multiprocessing_context": "fork"}
        loader = lib.DataLoader(stream, 2, num_workers=2, **options)
        return [each.tolist() for each in loader]

    GLOBAL["one"] = gradpy.tensor(1)
    assert batches(data) == batches(torch.utils.data)


def test_a_global_gpu_tensor_is_read_in_the_main_process():
    GLOBAL["rows"] = gradpy.arange(20)
    loader = forked(Calls(lambda i: GLOBAL["rows"][i] if i > 5 else gradpy.tensor(i), 20), 2)
    assert [i for batch in loader for i in batch.tolist()] == list(range(20))


def test_gpu_indices_do_not_keep_the_work_in_the_main_process():
    subset = data.Subset(Calls(lambda i: (i, os.getpid())), gradpy.arange(2, 6))
    ((indices, pids),) = forked(subset, 1, batch_sampler=[gradpy.tensor([3, 0])])
    assert indices.tolist() == [5, 2] and os.getpid() not in pids.tolist()


def test_persistent_workers_outlive_an_unfinished_epoch():
    loader = forked(Calls(lambda i: (i, os.getpid())), persistent_workers=True, prefetch_factor=3)
    first = list(loader)
    next(iter(loader))
    assert list(loader) == first and [i for i, _ in first] == list(range(8))
    assert {pid for _, pid in first} == {each.pid for each in multiprocessing.active_children()}


def test_prefetching_is_bounded():
    asked = []
    batches = iter(forked(range(99), sampler=(asked.append(i) or i for i in range(99)), prefetch_factor=3))
    assert (len(asked), next(batches), len(asked)) == (6, 0, 7)


class Particular(Exception):
    def __init__(self, what, where):
        super().__init__(f"{what} in {where}")


@pytest.mark.parametrize("error", [KeyError("k"), FileNotFoundError(2, "gone", "a.png"), Particular("hole", "row")])
def test_an_error_keeps_its_type_and_its_place(error):
    def sample(index):
        if index == 1:
            raise error
        return index

    batches = iter(forked(Calls(sample, 7)))
    assert next(batches) == 0
    with pytest.raises(type(error)) as caught:
        next(batches)
    assert str(caught.value) == str(error)
    assert "worker process 1" in caught.value.__notes__[0] and "in sample" in caught.value.__notes__[0]
    assert list(batches) == [2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("sample", "options", "kind", "message"),
    [
        (lambda i: os.kill(os.getpid(), signal.SIGKILL), {}, RuntimeError, "exited unexpectedly with signal 9"),
        (lambda i: sys.exit(3), {}, RuntimeError, "exit code 3"),
        (lambda i: time.sleep(60), {"timeout": 0.05}, RuntimeError, "timed out after 0.05 seconds"),
        (lambda i: i, {"worker_init_fn": lambda number: 1 / 0}, ZeroDivisionError, "division"),
        (lambda i: (x for x in ()), {}, TypeError, "pickle 'generator'"),
    ],
)
def test_a_failed_worker_raises(sample, options, kind, message):
    with pytest.raises(kind, match=message):
        list(forked(Calls(sample), **options))


def test_a_break_ends_the_workers():
    for _ in forked(Calls(lambda i: np.zeros(1 << 18), 99)):
        assert len(multiprocessing.active_children()) == 2
        break
    assert not multiprocessing.active_children()


SPAWNING = """
import torch
from torch.utils.data.dataloader import DataLoader, default_collate
from torch.utils.data._utils.collate import default_convert
from torch.utils.data.dataset import Dataset
from torch.utils.data.sampler import SequentialSampler
from gradpy.backends.registry import open_gpus

SCALE = torch.tensor(2)

class Numbers(Dataset):
    def __init__(self):
        self.shared = torch.multiprocessing.get_context("spawn").Value("i", 10)

    def __getitem__(self, i):
        return SCALE * i + self.shared.value, len(open_gpus)

if __name__ == "__main__":
    loader = DataLoader(Numbers(), 2, sampler=range(4), num_workers=2, multiprocessing_context=CONTEXT)
    print([[each.tolist() for each in batch] for batch in loader])
"""


@pytest.mark.parametrize("context", ["'spawn'", "'forkserver'", "torch.multiprocessing.set_start_method('spawn')"])
def test_spawned_workers_run_a_pytorch_script_without_the_gpu(tmp_path, context):
    (script := tmp_path / "train.py").write_text(SPAWNING.replace("CONTEXT", context))
    done = subprocess.run([sys.executable, "-m", "gradpy", "run", script], capture_output=True, text=True, timeout=120)
    assert done.stdout == "[[[10, 12], [0, 0]], [[14, 16], [0, 0]]]\n", done.stderr


UNGUARDED = """
import multiprocessing, os, gradpy
from gradpy.utils.data import DataLoader

print(gradpy.ones(1).item(), flush=True)  # the driver's threads are running now
multiprocessing.RLock()  # as tqdm does, which settles Python's start method
print(len(set(DataLoader(range(4), num_workers=2, collate_fn=lambda _: os.getpid())) - {os.getpid()}))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="others spawn")
def test_workers_are_forks_on_every_python(tmp_path):
    (script := tmp_path / "train.py").write_text(UNGUARDED)
    command = [sys.executable, "-W", "always:This process:DeprecationWarning", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("1.0\n2\n", "")


WAITING = """
import os, time
from gradpy.utils.data import DataLoader

def slow(sample):
    os.write(1, b".")
    time.sleep(600)

list(DataLoader(range(9), num_workers=2, collate_fn=slow, multiprocessing_context="fork"))
"""


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_workers_end_with_the_main_process(send, number):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WAITING], start_new_session=True, bufsize=0, **pipes) as main:
        try:
            for _ in range(2):
                assert select.select([main.stdout], [], [], 60)[0] and main.stdout.read(1) == b"."
            send(main.pid, number)
            _, errors = main.communicate(timeout=60)  # the pipes close only when the workers have gone too
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(main.pid, signal.SIGKILL)
    assert errors.count(b"Traceback") == (number == signal.SIGINT)

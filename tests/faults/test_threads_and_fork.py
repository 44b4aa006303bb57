"""Several threads on one GPU, and forked children."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import gradpy


def test_eight_threads_train_and_read_at_once(run):
    run("""
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        import gradpy
        import gradpy.nn.functional as F

        def train(seed):
            rng, generator = np.random.default_rng(seed), gradpy.Generator().manual_seed(seed)
            weight = gradpy.randn(4, 8, generator=generator).requires_grad_()
            optimizer, seen = gradpy.optim.Adam([weight], 0.1), []
            for step in range(20):
                values = rng.standard_normal((8 * (1 + step % 3), 8), np.float32)
                x, y = gradpy.tensor(values), gradpy.tensor(rng.integers(0, 4, len(values)))
                optimizer.zero_grad()
                loss = F.cross_entropy(F.linear(x, weight), y)
                loss.backward()
                optimizer.step()
                with gradpy.no_grad():
                    assert not (weight * 2).requires_grad and np.array_equal(x.numpy(), values)
                seen.append(loss.item())
                if step % 8 == seed:
                    gradpy.cuda.empty_cache()
            return seen, weight.tolist()

        sys.setswitchinterval(1e-5)
        barrier = threading.Barrier(8)  # they also race to open the GPU and to compile each kernel
        with ThreadPoolExecutor(8, initializer=barrier.wait) as pool:
            together = list(pool.map(train, range(8)))
        assert together == [train(seed) for seed in range(8)]
        gradpy.cuda.empty_cache()
        assert gradpy.cuda.memory_allocated() == gradpy.cuda.memory_reserved() == 0
    """)


def test_threads_that_share_a_parameter_lose_no_gradient(monkeypatch):
    weight, barrier, copy_ = (
        gradpy.zeros(3, device="cpu", requires_grad=True),
        threading.Barrier(4),
        gradpy.Tensor.copy_,
    )

    def slow_copy(*args):
        time.sleep(0.05)  # the other threads arrive while the first `.grad` is being made
        return copy_(*args)

    def differentiate(_):
        barrier.wait()
        weight.backward(gradpy.ones(3, device="cpu"))

    monkeypatch.setattr(gradpy.Tensor, "copy_", slow_copy)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(differentiate, range(4)))
    assert weight.grad.tolist() == [4, 4, 4]


def test_a_device_block_belongs_to_its_thread():
    entered, looked = threading.Event(), threading.Event()

    def on_cpu():
        with gradpy.device("cpu"):
            entered.set()
            looked.wait()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(on_cpu)
        entered.wait()
        device = gradpy.get_default_device()
        looked.set()
    assert device.type == "gpu"


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_a_forked_child_raises_stays_on_cpu_and_exits(run):
    run("""
        import os, signal, sys, threading, warnings
        import gradpy, pytest

        warnings.simplefilter("ignore", DeprecationWarning)

        def in_child(function):
            if not (child := os.fork()):
                signal.alarm(120)  # a hang must not outlive the test
                function()
                sys.exit(5)  # unlike os._exit, this releases what the parent had open
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 5

        def refused():
            for use in x.tolist, lambda: double(x), gradpy.cuda.synchronize, lambda: gradpy.save(x, "x.pt"):
                with pytest.raises(RuntimeError, match="forked process.*spawn"):
                    use()
            assert gradpy.rand(3, device="cpu").sum().item() < 3

        def keep_busy():
            while not done.is_set():
                (x @ x).tolist()

        in_child(lambda: gradpy.ones(2).tolist())  # the parent has not touched the GPU yet
        x, done, double = gradpy.ones(64, 64), threading.Event(), gradpy.compile(lambda x: x * 2)
        for _ in range(20):
            double(x)
        in_child(refused)
        (busy := threading.Thread(target=keep_busy, daemon=True)).start()
        for _ in range(2):
            in_child(refused)
        done.set()
        busy.join()
        assert double(x).sum().item() == 2 * 64 * 64
    """)

"""Running out of memory: at `GRADPY_MEMORY_LIMIT`, in the driver, and at the adapter's largest tensor."""

import math
import sys
import tracemalloc

import numpy as np
import pytest

import gradpy
from gradpy import accelerator
from gradpy.backends.gpu.runtime import adapters
from gradpy.backends.gpu.runtime.allocator import memory_limit

MIB = 2**20


def block(mebibytes):
    return gradpy.ones(mebibytes * MIB // 4)


@pytest.fixture
def room(gpu, monkeypatch):
    """Leaves 4 MiB for new tensors."""
    with pytest.raises(gradpy.OutOfMemoryError), monkeypatch.context() as patch:
        patch.setattr(gpu.allocator, "limit", 0)
        block(7)  # frees all that earlier tests left
    monkeypatch.setattr(gpu.allocator, "limit", accelerator.memory_allocated() + 4 * MIB)


def test_the_limit_caps_a_search_for_the_largest_batch(run):
    run(
        """
        import gradpy
        from gradpy import cuda, nn

        assert cuda.OutOfMemoryError is gradpy.OutOfMemoryError and issubclass(cuda.OutOfMemoryError, RuntimeError)
        assert cuda.get_device_properties().total_memory == 2**21
        model = nn.Sequential(nn.Linear(8, 64), nn.ReLU(), nn.Linear(64, 8))

        def step(batch):
            model.zero_grad()
            model(gradpy.ones(batch, 8)).mean().backward()
            return model[0].weight.grad.cpu()

        expected, failures = step(8), 0
        for attempt in step, gradpy.compile(lambda n: model(gradpy.ones(n, 8)).mean().backward()):
            for batch in 2**14, 2**13, 2**12, 2**9:
                try:
                    attempt(batch)
                except gradpy.OutOfMemoryError as error:
                    assert "out of memory" in str(error) and "GRADPY_MEMORY_LIMIT allows 2,097,152" in str(error)
                    assert error.__context__ is None
                    failures += 1
                else:
                    assert cuda.memory_reserved() <= 2**21
            assert gradpy.equal(step(8), expected)
        assert 4 <= failures <= 6 and cuda.max_memory_allocated() <= 2**21
        """,
        GRADPY_MEMORY_LIMIT="2MiB",
    )


def test_the_pool_is_emptied_first_and_queued_work_survives(room):
    total = block(3).sum()
    kept = block(2)  # fits only once the pool has let go of the first
    block(1)
    with pytest.raises(gradpy.OutOfMemoryError, match="3,145,728 bytes"):
        block(3)
    assert accelerator.memory_reserved() == accelerator.memory_allocated()
    assert (total.item(), kept.sum().item()) == (3 * MIB // 4, 2 * MIB // 4)


def test_dead_tensors_in_a_cycle_make_room(room):
    cycle = [block(3)]
    cycle.append(cycle)
    del cycle
    assert block(2)[0].item() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="limits the process's address space")
def test_the_driver_runs_out_and_recovers(run, gpu):
    if not adapters.at(gpu.device.index).info["description"].startswith("Mesa 22.") or not gpu.limits.software:
        pytest.skip("only lavapipe takes its memory from the process, and Mesa 26 does not report that it got none")
    run("""
        import resource, gradpy, pytest

        def fill():
            held = []
            with pytest.raises(gradpy.OutOfMemoryError, match="the driver has no more"):
                for _ in range(4):
                    held.append(gradpy.empty(2**27))  # 512 MiB that are never touched
            return len(held)

        x = gradpy.ones(4)
        assert (x + x).tolist() == [2] * 4
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 900 * 2**20,) * 2)
        assert fill() == fill() == 1
        gradpy.empty(2**27 + 2**24)  # another size, so the driver must have had the first one back
        assert (x + x).tolist() == [2] * 4
    """)


@pytest.mark.parametrize(
    "make",
    [
        gradpy.zeros,
        gradpy.randn,
        gradpy.arange,
        gradpy.randperm,
        lambda n: gradpy.linspace(0, 1, n),
        lambda n: gradpy.eye(math.isqrt(n) + 1),
        lambda n: gradpy.ones(1).expand(n).contiguous(),
        lambda n: gradpy.ones(1).repeat(n),
        lambda n: gradpy.ones(n // 2**15 + 1, 1) @ gradpy.ones(1, 2**15),
        lambda n: gradpy.ones(1, device="cpu").expand(n).to("gpu"),
        lambda n: gradpy.tensor(np.broadcast_to(np.float32(1), n)),
    ],
)
def test_a_tensor_past_the_adapters_limit_is_refused_with_both_sizes(gpu, monkeypatch, make):
    monkeypatch.setattr(gpu.allocator, "largest", 64 * MIB)
    tracemalloc.start()
    try:
        with pytest.raises(gradpy.OutOfMemoryError, match=r"tensor of [\d,]{10,} bytes .* limit of 67,108,864"):
            make(16 * MIB + 1)
        assert tracemalloc.get_traced_memory()[1] < 8 * MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("text", "limit"),
    [("", math.inf), ("4096", 4096), ("500MB", 500_000_000), (" 1.5 gib ", 3 * 2**29), ("2G", 2**31), ("1Ki", 1024)],
)
def test_spellings_of_the_limit(monkeypatch, text, limit):
    monkeypatch.setenv("GRADPY_MEMORY_LIMIT", text)
    assert memory_limit() == limit


@pytest.mark.parametrize("text", ["lots", "-1", "0", "0.5", "50%", "2 GB free"])
def test_a_bad_limit_is_refused(monkeypatch, text):
    monkeypatch.setenv("GRADPY_MEMORY_LIMIT", text)
    with pytest.raises(RuntimeError, match=r"GRADPY_MEMORY_LIMIT.*such as"):
        memory_limit()

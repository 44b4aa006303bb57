"""The stream, the buffer pool, the caches and `gradpy.accelerator`."""

import gc
import os
import subprocess
import sys
import weakref

import numpy as np
import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy import accelerator
from gradpy.backends.gpu.runtime import stream


def test_upload_into_a_recycled_buffer_waits_its_turn():
    a = gradpy.tensor([1.0])
    b = a * 2
    del a
    assert (b + gradpy.tensor([100.0])).tolist() == [102]


def test_launches_are_submitted_in_batches(gpu):
    x = gradpy.zeros(4)
    accelerator.synchronize()
    batch = gpu.stream.batch
    for _ in range(200):
        x += 1
    assert x.tolist() == [200] * 4
    assert gpu.stream.batch - batch <= 8


def test_repeated_step_creates_nothing(gpu):
    w = gradpy.ones(8, 8, requires_grad=True)

    def step():
        w.grad = None
        (gradpy.tensor(np.ones((4, 8), np.float32)) @ w).relu().sum().backward()
        accelerator.synchronize()
        return (
            gpu.driver.pipeline.cache_info().misses,
            gpu.driver.bind_group.cache_info().misses,
            gpu.allocator.reserved,
        )

    step(), step()
    assert step() == step()


def test_a_repeated_op_reuses_its_launch_with_each_new_number(gpu, monkeypatch):
    x, out = gradpy.ones(3), gradpy.zeros(3)
    for _ in range(2):
        out.add_(x, alpha=0.5)
    with monkeypatch.context() as patch:
        patch.setattr(type(gpu), "prepared", None)
        for alpha in 10.0, 0.5, 100.0:  # all are queued before any runs
            out.add_(x, alpha=alpha)
    assert out.tolist() == [111.5] * 3


def test_ready_launches_are_bounded_and_keep_no_memory(gpu, monkeypatch):
    monkeypatch.setattr(stream, "_MOST_RECENT", 5)
    accelerator.empty_cache()
    tensors = [gradpy.ones(3) for _ in range(20)]
    assert len(gpu.stream.recent) == 5
    handle = weakref.ref(tensors[-1]._array.storage.data)
    del tensors
    accelerator.empty_cache()
    assert handle() is None


@pytest.mark.parametrize("software", [True, False])
def test_sizes_and_scalars_compile_nothing(gpu, limited, software):
    weight = gradpy.ones(10, 16)

    def work(batch, scale):
        return (F.linear(gradpy.ones(batch, 16), weight) * scale).log_softmax(1).sum(1).tolist()

    with limited(software=software):
        work(8, 1.5)
        compiled = gpu.driver.pipeline.cache_info().misses
        for batch in 16, 24, 40:
            work(batch, batch / 3)
        assert gpu.driver.pipeline.cache_info().misses == compiled


def test_memory_is_counted_pooled_and_released():
    accelerator.empty_cache()
    accelerator.reset_peak_memory_stats()
    before = accelerator.memory_allocated()
    x = gradpy.zeros(2**20, dtype=gradpy.uint8)
    assert accelerator.memory_allocated() == before + 2**20
    del x
    assert accelerator.memory_allocated() == before
    assert accelerator.max_memory_allocated() == accelerator.memory_reserved() == before + 2**20
    accelerator.empty_cache()
    assert accelerator.memory_reserved() == before


def test_tensor_past_the_adapters_limit_is_refused(gpu):
    with pytest.raises(RuntimeError, match="limit"):
        gradpy.empty(gpu.limits.buffer_bytes // 4 + 1)
    assert gradpy.ones(2).sum().item() == 2


@pytest.mark.parametrize("read", [lambda x: x.tolist(), lambda x: x[:0].tolist(), lambda x: accelerator.synchronize()])
def test_bad_index_raises_at_the_next_read_and_touches_nothing(read):
    x = gradpy.zeros(3)
    x.scatter_(0, gradpy.tensor([70]), 1.0)
    with pytest.raises(IndexError, match=r"scatter: index 70 .* size 3"):
        read(x)
    assert x.tolist() == [0, 0, 0]


def test_reads_of_any_size_and_alignment():
    values = np.random.default_rng(0).integers(0, 256, 9_000_003, np.uint8)
    x = gradpy.tensor(values)
    for part in slice(None), slice(1, 2), slice(3, 10), slice(5, 5):
        np.testing.assert_array_equal(x[part].numpy(), values[part])


def test_accelerator_and_cuda_describe_the_gpu():
    assert accelerator.is_available() and gradpy.cuda.is_available()
    assert accelerator.current_accelerator() == gradpy.zeros(1).device == gradpy.device("cuda")
    with pytest.raises(ValueError, match="cpu"):
        accelerator.synchronize("cpu")
    with pytest.raises(RuntimeError, match="no gpu:99"):
        gradpy.zeros(1, device="gpu:99")


def test_tensor_freed_by_the_cycle_collector_leaves_its_buffer_usable():
    cycle = [gradpy.tensor([1.0] * 1234)]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert gradpy.tensor([3.0] * 1234).sum().item() == 3702


def run_script(code):
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs interval timers")
def test_ctrl_c_neither_hangs_nor_loses_work():
    output = run_script("""
import signal, gradpy
signal.signal(signal.SIGALRM, signal.default_int_handler)
x, wrong = gradpy.zeros(4), 0
x.add_(1).zero_().tolist()
for trial in range(200):
    done = 0
    x.zero_()
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.001 + trial * 1e-5)
        while True:
            x.add_(1)
            done += 1
            if trial % 2:
                x.tolist()
    except KeyboardInterrupt:
        wrong += x.tolist()[0] not in (done, done + 1)
print(wrong)
""")
    assert output.strip() == "0"


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_forked_child_raises_instead_of_hanging():
    output = run_script("""
import os, warnings, gradpy
warnings.simplefilter("ignore")
x = gradpy.ones(2)
if not os.fork():
    for use in x.tolist, x.exp, lambda: gradpy.ones(1):
        try:
            use()
        except RuntimeError as error:
            print(error, flush=True)
    del x, use
    os._exit(0)
os.wait()
print(x.tolist())
""")
    assert output.count("forked process") == 3 and "[1.0, 1.0]" in output


def test_room_that_a_library_reserves_for_a_model_is_not_kept_beside_it():
    gradpy.cuda.empty_cache()
    before = gradpy.cuda.memory_reserved()
    gradpy.empty(20 << 20)
    kept = gradpy.empty(1 << 20)
    assert gradpy.cuda.memory_reserved() - before == kept.nbytes

"""What reaches the driver: the rules of Metal and WebGPU, bounded submits, and work that silently did not run."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

import gradpy
from gradpy.backends.gpu.runtime import adapters, driver, waiting
from gradpy.backends.gpu.runtime.runtime import Runtime, limits_of


@pytest.fixture
def batches(gpu, monkeypatch):
    """The launches of each submit."""
    seen, submit = [], gpu.driver.submit
    gpu.stream.synchronize()
    monkeypatch.setattr(
        gpu.driver, "submit", lambda launches, *rest: (seen.append(launches[:]), submit(launches, *rest))[1]
    )
    return seen


@pytest.mark.parametrize("binding_bytes", [2**12, 2**27])
def test_no_writable_binding_overlaps_another(gpu, limited, batches, monkeypatch, binding_bytes):
    windows, real = {}, gpu.driver.bind_group

    def bind_group(bindings, buffers):
        windows[real(bindings, buffers)] = bindings.windows
        return real(bindings, buffers)

    monkeypatch.setattr(gpu.driver, "bind_group", bind_group)
    gpu.stream.recent.clear()

    def program(t):
        x = t.arange(6000.0)
        x += 1
        x.mul_(x)
        x[:2000].copy_(x[4000:])
        x[1::2].sub_(x[::2])
        x[:100].view(t.int32).bitwise_and_(x[100:200].view(t.uint8)[::4])
        x[:8].index_add_(0, t.tensor([1, 1]), x[3000:3002])
        return x.tolist()

    with limited(binding_bytes=binding_bytes, texture_bytes=0):
        got = program(gradpy)
    with gradpy.device("cpu"):
        assert got == program(gradpy)
    for launch in itertools.chain(*batches):
        bound = [
            (launch.buffers[slot], *rest, kind)
            for (slot, *rest), kind in zip(windows[launch.bind_group], launch.kernel.bindings)
        ]
        for (a, start, size, kind), (b, other, other_size, other_kind) in itertools.combinations(bound, 2):
            if a is b and "storage" in (kind, other_kind):
                assert start + size <= other or other + other_size <= start, launch.kernel.name


def test_metal_gets_29_bindings_and_short_submits():
    real = adapters.at(0)
    limits = real.limits | {"max-storage-buffers-per-shader-stage": 31}
    metal = limits_of(SimpleNamespace(limits=limits, features=(), info=dict(real.info, backend_type="Metal")))
    assert metal.bindings == 29 and metal.submit_work < limits_of(real).submit_work + (
        real.info["backend_type"] == "Metal"
    )


def test_serial_work_counts_against_a_submit(limited, batches):
    with limited(software=False, texture_bytes=0):
        rows = gradpy.ones(8192, 2)
        for _ in range(40):
            rows.softmax(0)
        gradpy.cuda.synchronize()
    assert max(map(len, batches)) * 8192 < 100_000


def test_opengl_is_never_started():
    import wgpu

    adapters.available()
    assert "OpenGL" not in {each.info["backend_type"] for each in wgpu.gpu.enumerate_adapters_sync()}


@pytest.fixture(params=["CPU", "DiscreteGPU", "Metal"])
def runtime(request):
    """A device of its own, since it will be lost. It polls if its adapter passes for Metal's."""
    real = adapters.at(0)
    metal = {"adapter_type": "IntegratedGPU", "backend_type": "Metal"}
    info = dict(real.info) | (metal if request.param == "Metal" else {"adapter_type": request.param})
    return Runtime(
        0, SimpleNamespace(info=info, **{n: getattr(real, n) for n in ("limits", "features", "request_device_sync")})
    )


class Dropping:
    """wgpu's C layer, but for the submit with this number, whose work is reported as done and is not."""

    def __init__(self, number):
        self.left, self.lib = number, driver.lib

    def __getattr__(self, name):
        return getattr(self.lib, name)

    def wgpuQueueSubmitForIndex(self, queue, count, commands):
        self.left -= 1
        return self.lib.wgpuQueueSubmitForIndex(queue, count * (self.left != 0), commands)


@pytest.mark.parametrize(("dropped", "later"), [(1, 0), (1, 3), (300, 600)], ids=["the read", "before", "long before"])
def test_work_that_did_not_run_is_never_read_as_a_result(runtime, monkeypatch, dropped, later):
    x = runtime.upload(np.arange(4, dtype=np.float32))
    assert runtime.read(x).tolist() == [0, 1, 2, 3]
    monkeypatch.setattr(driver, "lib", Dropping(dropped))
    for _ in range(2):
        with pytest.raises(RuntimeError, match="did not finish its work"):
            for _ in range(later):
                runtime.stream._submit()
            runtime.read(x)


@pytest.mark.parametrize("runtime", ["Metal"], indirect=True)
def test_kernels_that_were_ended_are_noticed_though_the_copies_ran(runtime, monkeypatch):
    x = runtime.upload(np.ones(1, np.float32))
    assert runtime.read(x).item() == 1
    with monkeypatch.context() as patch:
        patch.setattr(driver, "lib", Dropping(0))
        patch.setattr(driver.compute_passes, "dispatch", lambda *arguments: None)
        runtime.stream._submit()
    with pytest.raises(RuntimeError, match="did not finish its work"):
        runtime.read(x)


def test_many_submits_between_reads_are_all_confirmed(runtime):
    x = runtime.upload(np.ones(1, np.float32))
    for _ in range(600):
        runtime.stream._submit()
    assert runtime.read(x).item() == 1


@pytest.mark.parametrize("runtime", ["Metal"], indirect=True)
def test_metal_is_polled_and_a_wait_that_never_ends_raises(runtime, monkeypatch):
    blocking, real = [], waiting.lib
    stuck = Dropping(0)
    stuck.wgpuDevicePoll = lambda device, wait, ticket: blocking.append(wait)
    monkeypatch.setattr(waiting, "lib", stuck)
    monkeypatch.setattr(waiting, "_PATIENCE", 0.05)
    with pytest.raises(RuntimeError, match="did not finish its work"):
        runtime.driver.wait(runtime.driver.submit([]))
    assert blocking and not any(blocking)
    real.wgpuDevicePoll(runtime.driver._device._internal, True, waiting.ffi.NULL)


@pytest.mark.parametrize("runtime", ["CPU", "DiscreteGPU"], indirect=True)
def test_other_adapters_are_waited_for_without_sleeping(runtime, monkeypatch):
    monkeypatch.setattr(waiting, "time", SimpleNamespace(perf_counter=waiting.time.perf_counter))
    assert runtime.read(runtime.upload(np.ones(1, np.float32))).item() == 1

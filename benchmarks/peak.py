"""The adapter's own limits, measured through wgpu alone: a loop of fused multiply-adds, and a plain copy."""

import functools
from collections.abc import Callable

import wgpu

import gradpy

CHAINS, TURNS, THREADS = 12, 2048, 256
CHAIN_WORK = "".join(f"x{i} = fma(x{i}, a, b); " for i in range(CHAINS))

# Independent chains hide the latency of each fma. The factors come from memory, so nothing can be folded.
FMA = f"""
@group(0) @binding(0) var<storage, read_write> data: array<f32>;

@compute @workgroup_size({THREADS})
fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
    let a = data[id.x] + 0.5;
    let b = data[id.x] + 0.25;
    {"".join(f"var x{i} = a + {i}.0; " for i in range(CHAINS))}
    for (var turn = 0u; turn < {TURNS // 32}u; turn++) {{ {CHAIN_WORK * 32} }}
    data[id.x] = ({" + ".join(f"x{i}" for i in range(CHAINS))}) - {CHAINS / 2};
}}
"""

COPY = f"""
@group(0) @binding(0) var<storage, read_write> result: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> source: array<vec4<f32>>;

@compute @workgroup_size({THREADS})
fn main(@builtin(global_invocation_id) id: vec3<u32>) {{ result[id.x] = source[id.x]; }}
"""


def is_hardware() -> bool:
    return "software" not in gradpy.accelerator.get_device_name()


def fma() -> tuple[Callable[[], None], float]:
    """The work, and its floating point operations."""
    groups = 32768 if is_hardware() else 128
    return _runner(FMA, groups, [4 * groups * THREADS], 1), 2.0 * CHAINS * TURNS * groups * THREADS


def copy() -> tuple[Callable[[], None], float]:
    """The work, and the bytes that it reads and writes."""
    groups, repeats = (32768, 40) if is_hardware() else (4096, 1)
    size = 16 * groups * THREADS
    return _runner(COPY, groups, [size, size], repeats), 2.0 * size * repeats


@functools.cache
def _device() -> wgpu.GPUDevice:
    """On the adapter that gradpy uses."""
    gradpy.zeros(1)  # opening it pins lavapipe's threads, from which the limits must gain too
    name = gradpy.accelerator.get_device_name()
    adapters = wgpu.gpu.enumerate_adapters_sync()
    adapter = next(a for a in adapters if name.startswith(f"{a.info['device']} [{a.info['backend_type']}"))
    return adapter.request_device_sync()


def _runner(shader: str, groups: int, sizes: list[int], repeats: int) -> Callable[[], None]:
    device = _device()
    buffers = [device.create_buffer(size=size, usage="STORAGE|COPY_SRC") for size in sizes]
    pipeline = device.create_compute_pipeline(
        layout="auto", compute={"module": device.create_shader_module(code=shader)}
    )
    entries = [{"binding": binding, "resource": {"buffer": each}} for binding, each in enumerate(buffers)]
    bind_group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def run() -> None:
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, bind_group)
        for _ in range(repeats):
            compute.dispatch_workgroups(groups)
        compute.end()
        device.queue.submit([encoder.finish()])
        device.queue.read_buffer(buffers[0], 0, 4)

    return run

"""The adapter's arithmetic limit: a loop of nothing but fused multiply-adds, run through wgpu alone."""

import wgpu
from workloads import Work

import gradpy

CHAINS, TURNS, THREADS = 12, 2048, 256
CHAIN_WORK = "".join(f"x{i} = fma(x{i}, a, b); " for i in range(CHAINS))

# Independent chains hide the latency of each fma. The factors come from memory, so nothing can be folded.
SHADER = f"""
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


def fma_loop() -> tuple[Work, float]:
    """The loop on the adapter that gradpy uses, and its floating point operations."""
    name = gradpy.accelerator.get_device_name()
    adapters = wgpu.gpu.enumerate_adapters_sync()
    adapter = next(a for a in adapters if name.startswith(f"{a.info['device']} [{a.info['backend_type']}"))
    device = adapter.request_device_sync()
    groups = 128 if "software" in name else 32768
    buffer = device.create_buffer(size=4 * groups * THREADS, usage="STORAGE|COPY_SRC")
    pipeline = device.create_compute_pipeline(
        layout="auto", compute={"module": device.create_shader_module(code=SHADER)}
    )
    entries = [{"binding": 0, "resource": {"buffer": buffer}}]
    bind_group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def run() -> None:
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, bind_group)
        compute.dispatch_workgroups(groups)
        compute.end()
        device.queue.submit([encoder.finish()])
        device.queue.read_buffer(buffer, 0, 4)

    return run, 2.0 * CHAINS * TURNS * groups * THREADS

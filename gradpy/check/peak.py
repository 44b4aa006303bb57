"""The adapter's own limits: a loop of fused multiply-adds, and a plain copy."""

from __future__ import annotations

from gradpy.backends.gpu.runtime.plan import make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.registry import gpu_backend
from gradpy.check.workload import Workload
from gradpy.core import dtypes
from gradpy.core.layout import contiguous

_THREADS = 256
_CHAINS, _TURNS = 12, 2048


def fma(groups: int) -> Workload:
    gpu, jobs = gpu_backend(), groups * _THREADS
    out, work = gpu.empty(contiguous(dtypes.float32, (jobs,))), jobs * _CHAINS * _TURNS
    operands = [Operand("out", out.layout, 1, writable=True)]
    constants = {"chains": _CHAINS, "turns": _TURNS}
    plan = make_plan(
        gpu.limits, "peak_fma", operands, jobs=jobs, threads=_THREADS, constants=constants, params={}, work=work
    )
    return Workload(f"{jobs:,} threads", lambda: gpu.launch(plan, [out], ()), flops=2 * work)


def copy(groups: int) -> Workload:
    gpu, jobs = gpu_backend(), groups * _THREADS
    layout, nbytes = contiguous(dtypes.float32, (jobs, 4)), 16 * jobs
    arrays = [gpu.empty(layout), gpu.empty(layout)]
    # A writable input is read from its buffer, never through a texture.
    operands = [Operand(name, layout, 4, writable=True) for name in ("out", "x")]
    plan = make_plan(gpu.limits, "peak_copy", operands, jobs=jobs, threads=_THREADS, constants={}, params={})
    return Workload(f"{nbytes >> 20} MiB", lambda: gpu.launch(plan, arrays, ()), nbytes=2 * nbytes)

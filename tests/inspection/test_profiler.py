"""The profiler sees every launch once, and follows PyTorch's interface."""

import gzip
import itertools
import json
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
import torch

import gradpy
from gradpy.backends.gpu.runtime import stopwatch
from gradpy.backends.gpu.runtime.stream import Stream
from gradpy.profiler import ProfilerActivity, profile, record_function, schedule, tensorboard_trace_handler


@pytest.fixture
def x():
    return gradpy.ones(8, 8)


def counts(prof):
    return {each.key: each.count for each in prof.key_averages()}


def test_counts_the_launches_of_the_block_alone(x):
    x.cos()  # still queued as the profile starts
    with profile() as prof:
        y = (x @ x).sqrt().sqrt()
    x.cos()
    assert counts(prof) == {"matmul": 1, "sqrt": 2}
    assert all(each.device_time_total > 0 for each in prof.events())
    gradpy.testing.assert_close(y, x * 8**0.25)
    assert Stream.observer is None
    assert str(prof) == prof.table() and "in 3 launches" in str(prof)


def test_each_launch_runs_once_however_many_there_are(x):
    with profile() as prof:
        for _ in range(4500):  # more than the stopwatch holds
            x.add_(1)
    assert counts(prof) == {"add": 4500} and x[0, 0].item() == 4501
    timings = [each.timing for each in prof.events()]
    assert all(a.duration > 0 and a.start <= b.start for a, b in itertools.pairwise(timings))


def test_a_kernel_is_dispatched_untimed_and_empty_first(x, monkeypatch):
    """That is when Mesa compiles it."""
    passes, run = [], stopwatch._run_alone

    def spy(encoder, descriptor, launch, workgroups):
        passes.append((bool(descriptor), workgroups))
        run(encoder, descriptor, launch, workgroups)

    monkeypatch.setattr(stopwatch, "_run_alone", spy)
    with profile():
        x.sin().sin()
    assert passes == [(False, 0), (True, 1), (True, 1)]


def test_a_gpu_that_opens_inside_the_block():
    code = """
import gradpy
with gradpy.profiler.profile() as prof:
    assert not gradpy.backends.registry.open_gpus
    gradpy.tensor([1.0]).sin()
(row,) = prof.key_averages()
assert row.key == "sin" and row.device_time_total > 0
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_adapter_without_timestamps_is_refused():
    with pytest.raises(RuntimeError, match="no timestamp queries"):
        stopwatch.Stopwatch(SimpleNamespace(features=set()), textures=None)


def test_ranges_contain_their_kernels(x):
    @record_function("inner")
    def inner():
        x.sin()

    inner()
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as prof, record_function("outer"):
        inner(), inner(), x.cos()
        other = threading.Thread(target=x.exp)
        other.start(), other.join()
    assert counts(prof) == {"outer": 1, "inner": 2, "sin": 2, "cos": 1, "exp": 1}
    outer, inner, sin, cos, _ = prof.key_averages()
    assert inner.device_time_total == pytest.approx(sin.device_time_total)
    assert outer.device_time_total == pytest.approx(sin.device_time_total + cos.device_time_total)
    assert outer.self_device_time_total == 0
    assert outer.self_cpu_time_total == pytest.approx(outer.cpu_time_total - inner.cpu_time_total)
    assert "inner" not in prof.table(top_level_events_only=True)


def test_activities_choose_what_is_recorded(x):
    with profile(activities=[ProfilerActivity.CUDA]) as prof, record_function("range"):
        x.sin()
    assert counts(prof) == {"sin": 1}
    with (
        pytest.warns(UserWarning, match="only record_function"),
        profile(activities=[ProfilerActivity.CPU]) as prof,
        record_function("range"),
    ):
        x.sin()
    assert counts(prof) == {"range": 1}


def test_table_options(x):
    with profile() as prof:
        x.cos().sin().sin()
    averages = prof.key_averages()
    lines = averages.table(sort_by="count", row_limit=1, header="Title", time_unit="s").splitlines()
    assert lines[0] == "Title" and lines[3].startswith("sin") and lines[-1] == "Showing 1 of 2 rows"
    slowest = max(averages, key=lambda each: each.device_time_total).key
    for key in "cuda_time_total", "self_cuda_time_total", "self_device_time_total":
        assert averages.table(sort_by=key, row_limit=-1).splitlines()[2].startswith(slowest)
    with pytest.raises(AttributeError, match="cannot sort by 'speed'"):
        averages.table(sort_by="speed")


def test_stacks_and_memory(x):
    with profile(with_stack=True, profile_memory=True) as prof, record_function("both"):
        kept = [x.sin()]
        kept += [x.sin()]
    both, first, second = prof.key_averages(group_by_stack_n=1)
    assert first.stack != second.stack and all(each.stack[0].startswith(__file__) for each in (both, first))
    assert (both.device_memory_usage, both.self_device_memory_usage, first.device_memory_usage) == (512, 0, 256)
    assert "test_stacks_and_memory" in prof.key_averages(group_by_stack_n=1).table(sort_by="self_cuda_memory_usage")


def test_chrome_trace(x, tmp_path):
    name = 'a "name"\n\\'
    with profile(record_shapes=True) as prof, record_function(name):
        prof.add_metadata_json("batch", "[8]")
        x.sin().cos()
    prof.export_chrome_trace(tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_text())
    outer, sin, cos = (each for each in trace["traceEvents"] if each["ph"] == "X")
    assert [outer["name"], sin["name"], cos["cat"], trace["batch"]] == [name, "sin", "kernel", [8]]
    assert 0 == outer["ts"] <= sin["ts"] <= cos["ts"] and sin["dur"] == prof.events()[1].device_time_total
    assert sin["args"] == {"workgroups": 1, "buffer bytes": [256, 256]}


@pytest.mark.filterwarnings("ignore:Profiler won't be using warmup")
def test_schedules_match_pytorch():
    names = "wait", "warmup", "active", "repeat", "skip_first", "skip_first_wait"
    for values in itertools.product([0, 2], [0, 1], [1, 3], [0, 2], [0, 3], [0, 1]):
        ours, theirs = (each(**dict(zip(names, values))) for each in (schedule, torch.profiler.schedule))
        assert [ours(i).name for i in range(20)] == [theirs(i).name for i in range(20)]


@pytest.mark.parametrize(("acc_events", "expected"), [(False, [2, 2, 1]), (True, [2, 4, 5])])
def test_cycles(x, acc_events, expected):
    seen = []
    prof = profile(
        schedule=schedule(wait=1, warmup=1, active=2),
        on_trace_ready=lambda prof: seen.append((prof.step_num, counts(prof))),
        acc_events=acc_events,
    )
    prof.start()
    for _ in range(10):
        x.sin()
        prof.step()
    x.sin()
    prof.stop()
    assert seen == [(step, {"ProfilerStep*": n, "sin": n}) for step, n in zip([4, 8, 10], expected)]


def test_trace_handler(x, tmp_path):
    with profile(on_trace_ready=tensorboard_trace_handler(tmp_path / "log", "me", use_gzip=True)):
        x.sin()
    (file,) = (tmp_path / "log").glob("me.*.pt.trace.json.gz")
    assert json.loads(gzip.decompress(file.read_bytes()))["traceEvents"][-1]["name"] == "sin"


def test_errors_leave_the_profiler_off_and_bad_indices_reported(x):
    with pytest.raises(KeyError), profile() as prof:
        picked = x[gradpy.tensor([99])]
        with pytest.raises(RuntimeError, match="already running"):
            profile().start()
        assert counts(prof)
        raise KeyError
    assert Stream.observer is None
    with pytest.raises(IndexError):
        picked.tolist()
    with profile() as empty:
        pass
    assert "in 0 launches" in str(empty)


@pytest.mark.parametrize(
    ("error", "match", "call"),
    [
        (NotImplementedError, "with_flops", lambda: profile(with_flops=True)),
        (NotImplementedError, "shape", lambda: profile(record_shapes=True).key_averages(group_by_input_shape=True)),
        (ValueError, "with_stack", lambda: profile().key_averages(group_by_stack_n=2)),
        (TypeError, "ProfilerActivity", lambda: profile(activities=["cuda"])),
        (TypeError, "callable", lambda: profile(on_trace_ready="log")),
        (TypeError, "ProfilerAction", lambda: profile(schedule=bool).start()),
        (AssertionError, "empty", lambda: profile(activities=[])),
        (AssertionError, "not been started", lambda: profile().key_averages()),
        (AssertionError, "active=0", lambda: schedule(wait=1, warmup=1, active=0)),
    ],
)
def test_refusals(error, match, call):
    with pytest.raises(error, match=match):
        call()

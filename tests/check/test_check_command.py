"""`gradpy check` reports what happened, whatever a kernel does to the process that runs it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

# A spawned worker runs the top of its parent's script, so the worker's templates are spoiled too.
SCRIPT = """
import os, re, sys, time
from pathlib import Path
import jinja2
from gradpy.__main__ import main
from gradpy.backends.gpu.runtime import adapters
from gradpy.check import command

def skip_a_thread(source):
    return re.sub(r"fn kernel\\((\\w+).*", r"\\g<0>\\nif (\\1 == 1u) {{ return; }}", source)

def crash(source):
    print("panicked at", Path.home() / "secret" / "driver.rs", flush=True)
    os._exit(70)

def hang(source):
    Path("hanging").touch()
    time.sleep(600)

def spoil(template, how):
    load = jinja2.FileSystemLoader.get_source
    def get_source(self, environment, name):
        source, *rest = load(self, environment, name)
        return how(source) if name == template else source, *rest
    jinja2.FileSystemLoader.get_source = get_source

{setup}

if __name__ == "__main__":
    try:
        main()
    finally:
        if "wgpu" in sys.modules:
            sys.exit("the parent loaded wgpu")
"""
SCAN, SORT, SOFTMAX = "kernel: scan, in passes", "kernel: sort, ties", "kernel: softmax, long rows"
TANH = "trap: tanh, tiny and huge"


@pytest.fixture
def start(tmp_path):
    def start(setup, *cases, options=()):
        (tmp_path / "script.py").write_text(SCRIPT.format(setup=setup))
        command = [sys.executable, "script.py", "check", *options, *(f"--only={each}" for each in cases)]
        return subprocess.Popen(command, cwd=tmp_path, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    return start


def finish(process):
    report, _ = process.communicate(timeout=100)
    return process.returncode, report


def test_a_clean_run():
    command = [sys.executable, "-m", "gradpy", "check", "--only", SCAN, "--only", "multiply-adds"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0
    assert result.stdout.startswith("## gradpy check\n\n**Passed**: 2 passed")
    for expected in "| adapter |", "| driver |", "| API |", "binding_bytes=", "GFLOP/s | 100.0% |":
        assert expected in result.stdout
    assert "%|" in result.stderr and "%|" not in result.stdout


def test_a_broken_kernel_is_named(start):
    status, report = finish(start("spoil('scan.wgsl', skip_a_thread)", SCAN, SORT))
    assert status == 1
    assert f"| {SCAN} | wrong | result 0: Values are not close" in report
    assert f"**passed**: {SORT}" in report


def test_a_crash_an_error_and_a_hang_are_survived(start):
    setup = "spoil('scan.wgsl', crash); spoil('sort.wgsl', lambda source: '?'); spoil('softmax.wgsl', hang)"
    status, report = finish(start(f"{setup}; command.patience = lambda seconds: 5", SCAN, SORT, SOFTMAX, TANH))
    assert status == 1
    assert f"| {SCAN} | crashed | exit code 70. panicked at driver.rs |" in report
    assert f"| {SORT} | raised |" in report
    assert f"| {SOFTMAX} | hung |" in report
    assert f"**passed**: {TANH}" in report
    assert str(Path.home()) not in report


def test_what_the_deadline_cuts_off_is_not_passed(start):
    status, report = finish(start("spoil('scan.wgsl', hang)", SCAN, TANH, options=["--seconds", "4"]))
    assert status == 0
    assert "**Incomplete**: 2 not run" in report
    assert f"**not run** (out of time): {SCAN}; {TANH}" in report


def test_no_adapter(start):
    status, report = finish(start("adapters.ranked = lambda found: []", SCAN))
    assert status == 1
    assert "gradpy found no GPU adapter" in report


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
def test_ctrl_c_ends_the_worker(start, tmp_path):
    setup = "spoil('scan.wgsl', hang); Path('pid').write_text(str(os.getpid()))"  # the worker writes last
    process = start(setup, SCAN)
    while not (tmp_path / "hanging").exists():
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    status, report = finish(process)
    assert status == 130 and f"**not run**: {SCAN}" in report
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)

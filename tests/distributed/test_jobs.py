"""How a job starts, and that it ends when a rank fails."""

import struct
from pathlib import Path

import pytest

import gradpy

START = "import os, sys, time, datetime, gradpy, gradpy.distributed as dist\nrank = int(os.environ.get('RANK', 0))\n"
INIT = "dist.init_process_group()\n"
WITHOUT_MPI = "import sys; sys.modules['mpi4py'] = None\n"

FAILURES = {
    "raises": (f"{INIT}rank and 1 / 0\ntime.sleep(600)", ["ZeroDivisionError"]),
    "raises before it joins": (f"rank and 1 / 0\n{INIT}", ["ZeroDivisionError", "rank 1 has exited"]),
    "raises and cleans up": (
        f"{INIT}try:\n rank and 1 / 0\n dist.barrier()\nfinally:\n dist.destroy_process_group()",
        ["ZeroDivisionError"],
    ),
    "exits": (f"{INIT}rank and sys.exit()\ndist.all_reduce(gradpy.ones(1))", ["rank 1 has exited"]),
    "exits before it sends": (f"{INIT}rank and sys.exit()\ndist.recv(gradpy.ones(1), 1)", ["rank 1 has exited"]),
    "is killed": (f"{INIT}rank and os.kill(os.getpid(), 9)\ndist.barrier()", []),
    "is too slow": (
        f"{INIT}rank and time.sleep(600)\n"
        "try: dist.barrier(timeout=datetime.timedelta(seconds=0.2))\n"
        "except RuntimeError as error: sys.exit(str(error))",
        ["barrier timed out after 0.2 seconds"],
    ),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_the_job_ends_if_a_rank(launch, failure):
    code, causes = FAILURES[failure]
    result = launch("-c", START + code, GRADPY_DEVICE="cpu")
    assert result.returncode != 0
    assert all(each in result.stderr for each in causes), result.stderr


def test_a_rank_may_outlive_the_others(launch):
    result = launch("-c", f"{START}{INIT}rank and sys.exit()\ntime.sleep(0.3)\nprint('saved')", GRADPY_DEVICE="cpu")
    assert (result.returncode, result.stdout, result.stderr) == (0, "saved\n", "")


def test_several_ranks_without_mpi4py_name_the_extra(launch):
    result = launch("-c", WITHOUT_MPI + START + INIT, GRADPY_DEVICE="cpu")
    assert result.returncode != 0 and 'pip install ".[distributed]"' in result.stderr


@pytest.mark.parametrize(
    ("kind", "words", "arguments"),
    [
        (ValueError, "mpiexec -n 2", {"world_size": 2, "rank": 0}),
        (RuntimeError, "not by torchrun", {}),
        (AssertionError, "Unknown backend", {"backend": "pigeon"}),
        (TypeError, "timedelta", {"timeout": 3}),
    ],
)
def test_other_ways_to_start_are_refused(monkeypatch, kind, words, arguments):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(kind, match=words):
        gradpy.distributed.init_process_group(**arguments)
    assert not gradpy.distributed.is_initialized()


TORCHRUN_SCRIPT = """
import os, torch, torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data.distributed import DistributedSampler

local = int(os.environ.get("LOCAL_RANK", 0))
torch.cuda.set_device(local)
dist.init_process_group(backend="nccl", init_method="env://")
model = DistributedDataParallel(torch.nn.Linear(1, 1).to(local), device_ids=[local], output_device=local)
model(torch.tensor([[float(os.environ["RANK"])]], device="cpu")).backward()
if dist.get_rank() == 0:
    print(model.module.weight.grad.item(), len(DistributedSampler(range(4))))
dist.destroy_process_group()
"""


def test_a_script_for_torchrun(launch, tmp_path):
    (tmp_path / "script.py").write_text(TORCHRUN_SCRIPT)
    result = launch("-m", "gradpy", "run", tmp_path / "script.py")
    assert (result.returncode, result.stdout) == (0, "0.5 2\n"), result.stderr


def test_one_process_needs_no_mpi4py(launch, tmp_path):
    imports = TORCHRUN_SCRIPT.partition("local =")[0]
    (tmp_path / "script.py").write_text(f"{WITHOUT_MPI}{imports}{INIT}print(dist.get_world_size())")
    result = launch("-m", "gradpy", "run", tmp_path / "script.py", ranks=None)
    assert (result.returncode, result.stdout) == (0, "1\n"), result.stderr


def test_only_rank_0_of_the_example_prints_and_saves(launch, tmp_path):
    for split in "train", "t10k":
        (tmp_path / f"{split}-images-idx3-ubyte").write_bytes(
            struct.pack(">4I", 2051, 99, 28, 28) + bytes(range(99)) * 784
        )
        (tmp_path / f"{split}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 2049, 99) + bytes(range(9)) * 11)
    script, out = Path(__file__).parents[2] / "examples/mnist/train.py", tmp_path / "out"
    result = launch(script, "--model", "mlp", "--epochs", "1", "--data", tmp_path, "--out", out, GRADPY_DEVICE="cpu")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("adapter:") == result.stdout.count("test accuracy:") == 1
    assert sorted(each.name for each in out.iterdir()) == ["fashion-mlp.png", "fashion-mlp.safetensors"]
    assert "fc1.weight" in gradpy.load(out / "fashion-mlp.safetensors")["model"]

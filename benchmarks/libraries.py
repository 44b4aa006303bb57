"""Time transformers on gradpy beside PyTorch, with pretrained models, which it downloads."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from report import Report

JOB = Path(__file__).parent / "programs/pretrained.py"  # apart from kernels.py, which would hide a library
COMMANDS = {
    "gradpy": [sys.executable, "-m", "gradpy", "run", "--default-device", "cpu", JOB],
    "PyTorch": [sys.executable, JOB],
}
TARGETS = {"generate": 5, "generate in bfloat16": 5, "fine-tune": 4}
ROUNDS = 3


def run(command: list) -> dict:
    environment = {name: each for name, each in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])


def main() -> None:
    report = Report(rounds=ROUNDS)
    for job, most in TARGETS.items():
        rounds = [{name: run([*command, job]) for name, command in COMMANDS.items()} for _ in range(ROUNDS)]
        ours, theirs = rounds[0]["gradpy"]["result"], rounds[0]["PyTorch"]["result"]
        if any(abs(a - b) > 1e-3 * abs(b) for a, b in zip(ours, theirs, strict=True)):
            sys.exit(f"{job}: gradpy gives {ours}, and PyTorch {theirs}")
        times = {name: statistics.median(each[name]["seconds"] for each in rounds) for name in COMMANDS}
        report.times(job, times)
        report.target(f"{job}, times PyTorch's", times["gradpy"] / times["PyTorch"], most=most)
    for job in "load", "load to the GPU", "load and move", "load as float32", "load as float32 and move":
        report.target(f"{job}: peak over the model's size", run([*COMMANDS["gradpy"], job])["peak"], most=1.3)
    importing = "import time; start = time.perf_counter(); import gradpy; from gradpy.compat import aliases; "
    importing += "aliases.stand_in('torch', start_on_cpu=True); print(time.perf_counter() - start)"
    seconds = statistics.median(run([sys.executable, "-c", importing]) for _ in range(5))
    report.target("seconds to import torch", seconds, most=1)
    sys.exit(not report.finish(Path("out/libraries.json")))


if __name__ == "__main__":
    main()

"""Starts jobs of real processes on this machine."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

MPIEXEC = Path(sysconfig.get_path("scripts")) / "mpiexec"


@pytest.fixture(scope="session")
def launch():
    """`launch("script.py")` runs Python in two ranks. `ranks=None` runs it without mpiexec."""

    def run(*arguments, ranks=2, **variables):
        command = [*([MPIEXEC, "-n", str(ranks)] if ranks else []), sys.executable, *arguments]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, env=os.environ | variables, text=True, **pipes) as job:
            try:
                out, err = job.communicate(timeout=120)
            finally:
                job.terminate()  # mpiexec passes this on to the ranks
        return subprocess.CompletedProcess(command, job.returncode, out, err)

    return run

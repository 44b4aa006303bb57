"""Runs scripts in real processes."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

COMMANDS = {
    "module": [sys.executable, "-m", "gradpy", "run"],
    "script": [Path(sys.executable).with_name("gradpy"), "run"],
    "python": [sys.executable],
}


@pytest.fixture
def run(tmp_path):
    def run(code, *arguments, command="module", options=()):
        script = tmp_path / "my scripts" / "train.py"
        script.parent.mkdir(exist_ok=True)
        script.write_text(textwrap.dedent(code))
        line = [*COMMANDS[command], *options, script, *arguments]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


@pytest.fixture
def printed(run):
    """The output of a script that must succeed."""

    def printed(*args, **kwargs):
        result = run(*args, **kwargs)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    return printed

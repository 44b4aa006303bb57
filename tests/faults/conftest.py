import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def run(tmp_path):
    """Runs a script in a process of its own, and returns what it printed. The timeout is only for a hang."""

    def run(code, *args, status=0, quiet=True, **environment):
        (script := tmp_path / "script.py").write_text(textwrap.dedent(code))
        command, environment = [sys.executable, script, *map(str, args)], os.environ | environment
        result = subprocess.run(
            command,
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert not (quiet and result.stderr), result.stderr
        return result.stdout

    return run

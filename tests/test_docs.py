"""The Python samples in the README and the docs run, each page as one script."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = {
    page.name: "\n".join(samples)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (samples := re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL))
}


@pytest.mark.parametrize("page", SCRIPTS)
def test_samples_run_cleanly(page, tmp_path):
    result = subprocess.run([sys.executable, "-c", SCRIPTS[page]], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr

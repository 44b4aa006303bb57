import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/finetune/train.py"


def run(*arguments):
    return subprocess.run([sys.executable, EXAMPLE, *arguments], capture_output=True, text=True)


def test_it_learns_a_text():
    Path("notes.txt").write_text("Zorp the glim, then frell a quon.\r\n" * 12, encoding="utf-8-sig")
    done = run("notes.txt", "--model=distilbert/distilgpt2", "--steps=6", "--context=16", "--lr=3e-3")
    assert done.returncode == 0, done.stderr
    before, after = map(float, re.search(r"([\d.]+) before, ([\d.]+) after", done.stdout).groups())
    assert after < before / 2 and Path("out/finetuned/adapter_model.safetensors").exists()


@pytest.mark.parametrize(("encoding", "message"), [("utf-16", "--encoding"), ("utf-8", "too short")])
def test_a_bad_text_is_explained(encoding, message):
    Path("notes.txt").write_text("short", encoding=encoding)
    done = run("notes.txt", "--model=distilbert/distilgpt2")
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr

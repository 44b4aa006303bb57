"""The GPT example, run from its command line on a text that is quick to learn."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import gradpy

SCRIPT = str(Path(__file__).parents[2] / "examples/transformer/train.py")
LINE = "a café by the sea\n"
SMALL = "--width 16 --layers 1 --context 8 --batch-size 8 --length 1 --steps 1"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """`run(options, text)` saves the bytes of `text` as the data, and returns what the script prints."""
    monkeypatch.chdir(tmp_path)

    def run(options="", text=None):
        if text is not None:
            Path("text.txt").write_bytes(text)
            options = f"--data text.txt {SMALL} {options}"
        monkeypatch.setattr(sys, "argv", [SCRIPT, *options.split()])
        runpy.run_path(SCRIPT, run_name="__main__")
        return capsys.readouterr().out

    return run


def test_learns_on_the_gpu_and_samples_from_its_checkpoint(run):
    printed = run("--steps 40 --lr 0.03", (LINE * 20).encode())
    assert float(re.search(r"^validation loss: (.+)$", printed, re.MULTILINE)[1]) < 0.4
    with gradpy.device("cpu"):
        assert LINE in run("--checkpoint out/gpt.safetensors --prompt caf --length 40 --temperature 0.01")


@pytest.mark.parametrize(
    ("newline", "encoding", "options"),
    [("\r\n", "utf-8-sig", ""), ("\r", "utf-8", ""), ("\r\n", "utf-16", "--encoding utf-16")],
)
def test_reads_text_as_editors_save_it(run, on_cpu, newline, encoding, options):
    plain = run("--out plain", (LINE * 20).encode())
    saved = run(options, (LINE * 20).replace("\n", newline).replace("é", "e\u0301").encode(encoding))
    assert saved.replace("out", "plain") == plain
    assert gradpy.load("out/gpt.safetensors")["config"]["alphabet"] == "\n abcefhstyé"


@pytest.mark.parametrize(
    ("options", "text", "cause"),
    [
        ("", b"", "text.txt is too short: it has 0 characters"),
        ("", b"a" * 89, "--context 8 needs 90"),
        ("", (LINE * 20).encode("cp1252"), "text.txt.*--encoding"),
        ("", (LINE * 20).encode("utf-16"), "text.txt.*--encoding"),
        ("", ("sea\n" * 50).encode("utf-16-le"), "text.txt.*--encoding"),
        ("--encoding runes", b"a" * 90, "runes"),
        ("--prompt zoo", (LINE * 20).encode(), "'oz'"),
        ("--data missing.txt", None, "missing.txt"),
    ],
    ids=range(8),
)
def test_refuses_bad_input_before_training(run, on_cpu, options, text, cause):
    with pytest.raises(SystemExit, match=cause):
        run(options, text)
    assert not Path("out").exists()


def test_a_new_run_keeps_the_last_checkpoint(run, on_cpu):
    Path("out").mkdir()
    gradpy.save("earlier", "out/gpt.safetensors")
    run("", b"ab" * 45)
    assert gradpy.load("out/gpt.previous") == "earlier"

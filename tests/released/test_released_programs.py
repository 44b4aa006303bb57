"""What a release wrote, and a program written for it, go on working. That release made the files in this folder."""

import json
import pickle
from pathlib import Path

import program_0_1_0
import pytest

import gradpy

HERE = Path(__file__).parent


def test_a_program_of_0_1_0_resumes_from_its_checkpoint_with_the_same_results():
    got, want = program_0_1_0.main("resume", HERE), json.loads((HERE / "output_0_1_0.json").read_text())
    assert got["text"] == want["text"]
    assert got["numbers"] == {name: pytest.approx(each, rel=1e-4) for name, each in want["numbers"].items()}


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("nn.functional.rectifiers\nrelu", gradpy.nn.functional.relu),
        ("nn.functional.activation\ngelu", gradpy.nn.functional.gelu),
        ("ops.reduction\ncumsum", gradpy.cumsum),
        ("ops.ordering\nValuesAndIndices", gradpy.ops.reduction.ValuesAndIndices),
    ],
)
def test_functions_unpickle_from_where_0_1_0_had_them(path, found):
    assert pickle.loads(f"cgradpy.{path}\n.".encode()) is found

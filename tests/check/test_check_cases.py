"""The cases reach every kernel, and notice what is wrong."""

import subprocess
import sys
from pathlib import Path

import pytest

import gradpy
from gradpy.check.case import Case, integers
from gradpy.check.outcome import Status
from gradpy.check.tasks import CASES, TASKS
from gradpy.check.timings import TIMINGS
from gradpy.check.traps import TRAPS

# In a process of its own, where no template is cached. Launches are dropped, as compiling them takes half a minute.
LIST_TEMPLATES = """
import dataclasses, jinja2
from gradpy.backends.registry import gpu_backend
from gradpy.check.tasks import CASES
from gradpy.check.timings import TIMINGS

load = jinja2.FileSystemLoader.get_source
jinja2.FileSystemLoader.get_source = lambda self, environment, name: print(name) or load(self, environment, name)
gpu_backend().launch = lambda plan, *arguments: plan[()] and None
for software in True, False:
    gpu_backend().limits = dataclasses.replace(gpu_backend().limits, software=software)
    for case in CASES:
        case.results("gpu")
for timing in TIMINGS:
    timing.make(timing.sizes[0]).queue()
"""


def test_every_template_has_a_case():
    used = subprocess.check_output([sys.executable, "-c", LIST_TEMPLATES], text=True).split()
    templates = {each.name for each in Path(__file__).parents[2].glob("wgsl/*.wgsl")}
    templates -= {"subgroup_size.wgsl", "copy_words.wgsl"}  # the runtime launches these where an adapter needs them
    assert templates
    assert not templates - set(used), "add a row to gradpy/check/kernels.py"


def test_no_name_hides_another():
    assert len(TASKS) == len(CASES) + len(TRAPS) + len(TIMINGS)


def on_gpu(x):
    return x.device.type == "gpu"


@pytest.mark.parametrize(
    ("function", "input", "blamed"),
    [
        (lambda x: x * (1.001 if on_gpu(x) else 1), (9,), "result 0"),
        (lambda x: x.detach() + (x - x.detach()) * (2 if on_gpu(x) else 1), (9,), "gradient of input 0"),
        (lambda x: x.detach() + (x - x.detach()).roll(int(on_gpu(x))), (9,), "gradient of input 0"),
        (lambda x: (x, x + on_gpu(x)), integers(10**8, 10**9, 9), "result 1"),
        (lambda x: x.nan_to_num() if on_gpu(x) else x, [1.0, gradpy.nan], "result 0"),
    ],
    ids=["value", "gradient", "misplaced gradient", "large integer", "lost NaN"],
)
def test_a_difference_is_noticed(function, input, blamed):
    outcome = Case("spoiled", function, input).run()
    assert outcome.status is Status.WRONG and outcome.detail.startswith(blamed)

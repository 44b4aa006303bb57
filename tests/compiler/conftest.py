import warnings

import numpy as np
import pytest

import gradpy


@pytest.fixture(autouse=True)
def falling_back_is_an_error():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "gradpy.compile")
        yield


@pytest.fixture
def launches(gpu):
    """How many kernels a call launches, once it has a plan."""

    def count(function, *args):
        for _ in range(2):
            function(*args)
        before = gpu.stream.launches
        function(*args)
        return gpu.stream.launches - before

    return count


@pytest.fixture(scope="session")
def same_as_eager():
    """Runs `script(compile)` with and without compiling. All that it yields must be equal, bit for bit."""

    def run(script, compile):
        gradpy.manual_seed(0)
        return list(script(compile))  # read afterward, so that a result which a later call overwrites is noticed

    def check(script):
        compiled = []

        def compile(function):
            compiled.append(gradpy.compile(function))
            return compiled[-1]

        np.testing.assert_equal(plain(run(script, compile)), plain(run(script, lambda function: function)))
        return sum(plan.replays for each in compiled for plan in getattr(each, "forward", each)._plans)

    return check


def plain(value):
    if isinstance(value, gradpy.Tensor):
        return [str(value.dtype), str(value.device), value.stride(), value.requires_grad, value.detach().numpy()]
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return [type(value).__name__, *map(plain, value)] if isinstance(value, (list, tuple)) else value

"""`no_grad` and its relatives."""

import threading

import pytest

import gradpy


def recording():
    return (gradpy.ones(1, requires_grad=True) * 2).requires_grad


@pytest.mark.parametrize("off", [gradpy.no_grad, gradpy.inference_mode, lambda: gradpy.set_grad_enabled(False)])
def test_blocks_nest_and_restore_the_mode(off):
    with pytest.raises(KeyError), off():
        assert not recording() and not gradpy.is_grad_enabled()
        with gradpy.enable_grad():
            assert recording()
        assert not recording()
        raise KeyError
    assert recording()


@pytest.mark.parametrize(
    "make", [lambda: gradpy.no_grad, gradpy.no_grad, gradpy.inference_mode, lambda: gradpy.set_grad_enabled(False)]
)
def test_decorators(make):
    decorated = make()(recording)
    assert recording() and not decorated() and recording()
    assert decorated.__name__ == "recording"


def test_set_grad_enabled_works_as_a_plain_call():
    with gradpy.enable_grad():
        gradpy.set_grad_enabled(False)
        assert not recording()
    assert recording()


def test_a_decorated_generator_has_its_mode_only_while_it_runs():
    @gradpy.no_grad()
    def modes():
        sent = yield recording()
        yield sent, recording()

    running = modes()
    assert next(running) is False and recording()
    assert running.send("sent") == ("sent", False)
    running.close()
    assert recording()


def test_each_thread_has_its_own_mode():
    seen = []
    with gradpy.no_grad():
        thread = threading.Thread(target=lambda: seen.append(recording()))
        thread.start()
        thread.join()
    assert seen == [True]


def test_a_leaf_is_updated_under_no_grad_and_stays_one():
    x = gradpy.ones(2, requires_grad=True)
    with gradpy.no_grad():
        x -= 0.5
        x[0] = 3
    (x * x).sum().backward()
    assert x.is_leaf and x.grad.tolist() == [6, 1]


def test_backward_runs_under_no_grad():
    x = gradpy.ones(1, requires_grad=True)
    y = x * 3
    with gradpy.no_grad():
        y.backward()
        assert not recording()
    assert x.grad.tolist() == [3]

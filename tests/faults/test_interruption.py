"""A lost device, Ctrl-C, and leaving with work queued."""

import os
import signal

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.mark.parametrize("first", ["gradpy.empty(9999).tolist()", "gpu.driver.wait(ticket), x.tolist()"])
def test_a_lost_device_raises_a_clear_error(run, first):
    run(
        f"""
        import gradpy, pytest
        from gradpy.backends.registry import gpu_backend

        gpu, x = gpu_backend(), gradpy.ones(4)
        gradpy.save(x, "last.pt")
        ticket = gpu.driver.submit([])
        for _ in range(30):
            x.add_(1)
        gpu.driver._device.destroy()
        for use in (
            lambda: ({first}),
            lambda: x.exp().tolist(),
            lambda: gradpy.tensor([1.0] * 777).tolist(),
            lambda: [x.add_(1) for _ in range(1000)],
            lambda: gradpy.save(x, "last.pt"),
            gradpy.cuda.synchronize,
            gradpy.cuda.empty_cache,
        ):
            with pytest.raises(RuntimeError, match="GPU was lost.*checkpoint") as caught:
                use()
            assert not isinstance(caught.value, gradpy.OutOfMemoryError)
        assert gradpy.load("last.pt", "cpu").sum().item() == 4
        """,
        quiet=False,  # wgpu logs the loss
    )


@posix_only
def test_ctrl_c_ends_a_wait_before_the_work_does(run):
    run("""
        import os, signal, gradpy, pytest
        from gradpy.backends.registry import gpu_backend

        signal.signal(signal.SIGINT, signal.default_int_handler)
        gpu, x = gpu_backend(), gradpy.zeros(2**18)
        wait = gpu.driver.wait

        def pressed_while_waiting(ticket):
            wait(ticket)
            os.kill(os.getpid(), signal.SIGINT)

        for read in x.numpy, gradpy.cuda.synchronize:
            x.zero_().tolist()
            for _ in range(60):
                x.add_(1)
            gpu.driver.wait = pressed_while_waiting
            with pytest.raises(KeyboardInterrupt):
                read()
            del gpu.driver.wait
            assert len(gpu.stream._in_flight) >= 2, "it waited for everything at once"
            assert (x.numpy() == 60).all()
    """)


@posix_only
def test_ctrl_c_is_not_swallowed_while_tensors_are_freed(run):
    run("""
        import signal, gradpy, pytest

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for trial in range(20):
            tensors = [gradpy.empty(1) for _ in range(2000)]
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 1e-4)
                tensors.clear()
                for _ in range(10**8):
                    pass
    """)


QUEUED = """
import atexit, sys, threading, gradpy
from gradpy.backends.registry import gpu_backend

def work():
    x = gradpy.ones(2**16)
    for _ in range(20):
        x = x.sin().abs()
    return x

def forever():
    while True:
        work()
        started.set()

started, x = threading.Event(), work()
"""
# The first handler to be registered runs last. Nothing may be in flight by then, or the exit crashes now and then.
LAST = "import atexit; atexit.register(lambda: print(len(gpu_backend().stream._in_flight)))"


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("atexit.register(gradpy.save, x, 'at exit.pt'); sys.exit(3)", 3),
        ("threading.Thread(target=forever, daemon=True).start(); started.wait()", 0),
        pytest.param("sys.excepthook = slice; raise KeyboardInterrupt", -signal.SIGINT, marks=posix_only),
    ],
    ids=["saves at exit", "daemon thread", "ctrl-c"],
)
def test_a_program_exits_cleanly_with_work_queued(run, ending, status):
    # Without its cache, Mesa is still compiling the kernels when the program ends.
    assert run(LAST + QUEUED + ending, status=status, MESA_SHADER_CACHE_DISABLE="true") == "0\n"

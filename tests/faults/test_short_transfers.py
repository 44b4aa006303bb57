"""File objects that move fewer bytes than they are asked to."""

import io
import os
import types

import pytest
import torch

import gradpy
from gradpy.serialization import torch_writer
from gradpy.vision.utils import save_image

VALUES = gradpy.linspace(0, 1, 3 * 64 * 64, device="cpu").reshape(3, 64, 64)
WRITERS = [
    lambda file: gradpy.save(VALUES, file),
    lambda file: torch_writer.save(VALUES, file),
    lambda file: save_image(VALUES, file, "bmp"),
]


class Trickle(io.RawIOBase):
    """Moves seven bytes a call, and holds no more than `room`."""

    def __init__(self, data=b"", room=10**9):
        self.held, self.room = io.BytesIO(data), room
        self.seek, self.tell, self.seekable = self.held.seek, self.held.tell, self.held.seekable

    def write(self, data):
        return self.held.write(data[: min(7, self.room - self.tell())])

    def read(self, size=-1):
        return self.held.read(7 if size < 0 else min(size, 7))


@pytest.mark.parametrize("write", WRITERS)
def test_short_writes_are_continued(write):
    parts = []
    for file in (whole := io.BytesIO()), (raw := Trickle()), types.SimpleNamespace(write=parts.append):
        write(file)
    assert len(raw.held.getvalue()) == len(b"".join(parts)) == len(whole.getvalue())
    assert raw.held.getvalue()[-12_000:] == whole.getvalue()[-12_000:]  # safetensors orders its header at random
    with pytest.raises(OSError, match=r"took only \d+ of"):
        write(Trickle(room=100))


@pytest.mark.parametrize("seekable", [True, False])
@pytest.mark.parametrize("lib", [gradpy, torch])
def test_short_reads_are_continued(lib, seekable):
    lib.save(lib.arange(99, device="cpu"), whole := io.BytesIO())
    file = Trickle(whole.getvalue())
    assert gradpy.load(file if seekable else types.SimpleNamespace(read=file.read)).tolist() == list(range(99))


@pytest.mark.skipif(os.name != "posix", reason="needs non-blocking pipes")
def test_a_non_blocking_file_that_is_not_ready_raises():
    ends = os.pipe()
    for each in ends:
        os.set_blocking(each, False)
    with open(ends[0], "rb", 0) as source, open(ends[1], "wb", 0) as sink:
        with pytest.raises(BlockingIOError, match="no room"):
            gradpy.save(gradpy.ones(1 << 20, device="cpu"), sink)
        with pytest.raises(BlockingIOError, match="not arrived"):
            gradpy.load(source)


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
def test_every_writer_raises_when_its_last_byte_has_no_room(run):
    run("""
        import contextlib, os, resource, signal, tempfile
        import gradpy, pytest
        from gradpy.profiler.traces import write_trace
        from gradpy.serialization import torch_writer
        from gradpy.vision.utils import save_image

        x = gradpy.rand(3, 64, 64, device="cpu")
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)

        def check(name, write, *openers):
            write(name)
            resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(name) - 1, unlimited[1]))
            for opener in str, *openers:
                file = opener(name)
                with pytest.raises(OSError, match="too large"):
                    write(file)
                with contextlib.suppress(OSError, AttributeError):
                    file.close()
            resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)

        openers = [
            lambda name: open(name, "wb"),
            lambda name: open(name, "wb", 0),
            lambda name: tempfile.NamedTemporaryFile(buffering=0, suffix=name, dir="."),
        ]
        check("a.pt", lambda file: gradpy.save(x, file), *openers)
        check("b.pt", lambda file: torch_writer.save(x, file), *openers)
        for name in "a.png", "a.jpg", "a.bmp", "a.tif":
            check(name, lambda file: save_image(x, file), *openers)
        check("a.json", lambda path: write_trace(path, [], {}))
        check("a.dot", lambda path: gradpy.draw(x.requires_grad_().sum(), path=path))
    """)

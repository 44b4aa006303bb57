"""Runs a list of steps. Each temporary has memory only from its first use to its last."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gradpy.backends.array import Array, Storage
from gradpy.backends.base import Epilogue
from gradpy.compiler.steps import CREATES, Block, Live, Ref, Step, gpu_bytes, mapped


class _Socket(Storage):
    """A block's place in the prepared arguments. Each run plugs a real storage in."""

    __slots__ = ("arrays", "plugged", "shift")

    def __init__(self, block: Block) -> None:
        super().__init__(block.backend, None)
        self.arrays: dict[Ref, Array] = {}
        self.shift = 0
        self.plug(block.held)

    def plug(self, storage: Storage | None) -> None:
        self.plugged, self.data = storage, storage and storage.data

    def move(self, shift: int) -> None:
        """The input starts elsewhere in its memory than the captured one did."""
        self.shift = shift
        for (_, layout), array in self.arrays.items():
            array.layout = layout._replace(offset=layout.offset + shift)


class _Instruction(NamedTuple):
    born: list[tuple[_Socket, Callable[[], Any]]]  # each with what gives it an array
    run: Callable[..., Any] | None
    args: list[Any]
    dead: list[_Socket]


class Program:
    def __init__(self, steps: list[Step], kept: set[Block]) -> None:
        """The `kept` blocks are handed to the caller, so each run gives them new memory."""
        self.steps: list[Step] = []
        self.peak_bytes = 0  # of the temporaries on GPUs
        self._kept = kept
        self._sockets: dict[Block, _Socket] = {}
        self._live: list[tuple[list[Any], int, int]] = []  # an argument list, a place in it, and the number it takes
        self._instructions: list[_Instruction] = []
        written = {ref.block for step in steps if step.primitive != "upload" for ref in step.writes}
        for step in steps:
            block = step.writes[0].block
            if step.primitive == "upload" and block not in written and block not in kept:
                block.held = _method(step)(step.args["values"]).storage
            else:
                self.steps.append(step)
        self._written = {block for block in written if block.input is not None}
        self._assemble()
        for block in kept:
            self._socket(block)
        self.inputs = {block: socket for block, socket in self._sockets.items() if block.input is not None}
        self._changing = [socket for block, socket in self._sockets.items() if block.held is None]

    def _assemble(self) -> None:
        last_uses = {ref.block: step for step in self.steps for ref in step.refs if ref.block.temporary}
        dying: dict[Step, list[Block]] = defaultdict(list)
        for block, step in last_uses.items():
            if block not in self._kept:
                dying[step].append(block)
        alive: set[Block] = set()
        used = 0
        for step in self.steps:
            args = [mapped(value, self._prepared) for value in step.args.values()]
            self._find_live(args)
            new = [
                block
                for block in dict.fromkeys(ref.block for ref in step.refs)
                if block.temporary and block not in alive
            ]
            spare = [block for block in dying[step] if block not in new]
            born, reused = [], 0
            for block in new:
                source: Callable[[], Any] = functools.partial(block.backend.empty, block.layout)
                if step.primitive in CREATES:
                    source = functools.partial(_method(step), args[0])
                elif donor := _donor(step, block, spare):
                    spare.remove(donor)
                    source, reused = functools.partial(_taken, self._socket(donor)), reused + gpu_bytes([block])
                born.append((self._socket(block), source))
            run = None if step.primitive in CREATES else _method(step)
            self._instructions.append(_Instruction(born, run, args, [self._socket(block) for block in dying[step]]))
            alive.update(new)
            used += gpu_bytes(new)
            self.peak_bytes = max(self.peak_bytes, used - reused)
            used -= gpu_bytes(dying[step])
        self._unwritten = [block for block in self._kept if block.temporary and block not in alive]

    def _socket(self, block: Block) -> _Socket:
        if block not in self._sockets:
            self._sockets[block] = _Socket(block)
        return self._sockets[block]

    def _prepared(self, value: Any) -> Any:
        if not isinstance(value, Ref):
            return value
        socket = self._socket(value.block)
        return socket.arrays.setdefault(value, Array(socket, value.layout))

    def _find_live(self, args: Any) -> None:
        for place, value in enumerate(args):
            if isinstance(value, Live):
                self._live.append((args, place, value.index))
            elif type(value) in (list, Epilogue):
                self._find_live(value)

    def run(self, inputs: Sequence[Any], numbers: list[Any]) -> tuple[dict[Block, Storage], dict[Block, int]]:
        """Launch everything on the memory of the input tensors. Returns the storages of the kept blocks, and how
        far each input's memory lies from where the captured one's did."""
        shifts = {}
        try:
            for block, socket in self.inputs.items():
                array = inputs[block.input or 0]._array
                if array.storage.loan and block in self._written:
                    array.storage.loan.settle(array.storage)
                socket.plug(array.storage)
                if shift := array.layout.offset - block.layout.offset:
                    shifts[block] = shift
                if shift != socket.shift:
                    socket.move(shift)
            for args, place, index in self._live:
                args[place] = numbers[index]
            for born, run, args, dead in self._instructions:
                for socket, source in born:
                    socket.plug(source().storage)
                if run:
                    run(*args)
                for socket in dead:
                    socket.plugged = socket.data = None
            for block in self._unwritten:
                self._sockets[block].plug(block.backend.empty(block.layout).storage)
            return {block: self._sockets[block].plugged for block in self._kept}, shifts  # type: ignore[misc]
        finally:
            for socket in self._changing:
                socket.plugged = socket.data = None


def _method(step: Step) -> Callable[..., Any]:
    """From the class, since another thread's recorder may be shadowing it."""
    return functools.partial(getattr(type(step.backend), step.primitive), step.backend)


def _donor(step: Step, block: Block, dying: list[Block]) -> Block | None:
    """A block whose memory a pointwise result can take over, as each element is read just before it is replaced."""
    layouts = {ref.layout for ref in step.refs if ref.block is block}
    for donor in dying if step.primitive == "pointwise" and len(layouts) == 1 else ():
        alike = donor.nbytes == block.nbytes and donor not in (ref.block for ref in step.writes)
        if alike and {ref.layout for ref in step.reads if ref.block is donor} == layouts:
            return donor
    return None


def _taken(donor: _Socket) -> Array:
    return Array(donor.plugged, None)  # type: ignore[arg-type]

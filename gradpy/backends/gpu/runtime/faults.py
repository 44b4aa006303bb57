"""Bad indices found by kernels, which cannot raise. See `wgsl/lib/fault.wgsl`."""

from __future__ import annotations

import struct

from gradpy.backends.base import BadIndexError

RECORD = struct.Struct("<IIq")  # op code (0 if all is well), the dimension's size, the index

_ops: list[str] = []


def code(op: str) -> int:
    """The number by which a kernel names `op`."""
    if op not in _ops:
        _ops.append(op)
    return _ops.index(op) + 1


def error(record: bytes) -> RuntimeError | None:
    op_code, size, index = RECORD.unpack(record)
    if not op_code:
        return None
    found = BadIndexError.of(_ops[op_code - 1], index, size)
    found.add_note("The GPU reports this at the next read, so the op may be on an earlier line.")
    return found

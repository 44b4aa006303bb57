"""The command line: `python -m gradpy devices`."""

from __future__ import annotations

import argparse
import sys

from gradpy.backends.gpu import adapters
from gradpy.backends.gpu.runtime import limits_of


def list_devices() -> None:
    """List the adapters, their limits, and which is in use."""
    current = adapters.current_index()
    hidden = adapters.requested() == "cpu"
    for index, adapter in enumerate(adapters.available()):
        limits = limits_of(adapter)
        print(f"gpu:{index}  {adapters.describe(adapter)}{'  (in use)' if index == current and not hidden else ''}")
        print(f"    driver          {adapter.info['vendor']} {adapter.info['description']}")
        print(f"    largest tensor  {limits.buffer_bytes / 2**20:,.0f} MiB")
        print(f"    bindings        {limits.bindings} a kernel, {limits.binding_bytes / 2**20:,.0f} MiB each")
        print(f"    int64           {'native' if limits.int64 else 'computed in 32 bits'}")
    if hidden:
        print("cpu is in use, because GRADPY_DEVICE=cpu")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gradpy")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("devices", help=list_devices.__doc__)
    parser.parse_args()
    try:
        list_devices()
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

"""The command line: `gradpy check`, `gradpy devices`, `gradpy run`, `gradpy stand-in` and `gradpy tune`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from gradpy.backends.gpu.runtime import adapters
from gradpy.backends.gpu.runtime.runtime import limits_of
from gradpy.compat import stand_in
from gradpy.compat.runner import run_script
from gradpy.tuning import tune


def list_devices() -> None:
    current = adapters.current_index()
    hidden = adapters.requested() == "cpu"
    for index, adapter in enumerate(adapters.available()):
        limits = limits_of(adapter)
        print(f"gpu:{index}  {adapters.describe(adapter)}{'  (in use)' if index == current and not hidden else ''}")
        print(f"    driver          {adapter.info['vendor']} {adapter.info['description']}")
        print(f"    largest tensor  {limits.buffer_bytes / 2**20:,.0f} MiB")
        print(f"    bindings        {limits.bindings} a kernel, {limits.binding_bytes / 2**20:,.0f} MiB each")
        print(f"    int64           {'native' if limits.int64 else 'in two words'}")
    if hidden:
        print("cpu is in use, because GRADPY_DEVICE=cpu")


def _end_of_own_arguments(argv: list[str]) -> int:
    """The place after the script's name, which follows the command and its options."""
    place = 2
    while place < len(argv) and argv[place].startswith("-"):
        place += 2 if argv[place] == "--default-device" else 1
    return place + 1


def main() -> None:
    parser = argparse.ArgumentParser(prog="gradpy")
    commands = parser.add_subparsers(dest="command", required=True)
    check = commands.add_parser("check", help="test and time the kernels on the adapter in use, and print a report")
    check.add_argument("--only", action="append", metavar="TEXT", help="run the cases with this in their names")
    check.add_argument("--seconds", type=int, default=120, help="the time allowed (default: %(default)s)")
    commands.add_parser("devices", help="list the adapters, their limits, and which is in use")
    commands.add_parser("tune", help="time the kernels' settings on the adapter in use, and store the best")
    install = commands.add_parser("stand-in", help="make `torch` be gradpy everywhere in this environment")
    install.add_argument("--offline", action="store_true", help="download no torchvision: gradpy.vision stands for it")
    install.add_argument("--wheel", type=Path, metavar="FOLDER", help="only write torch's wheel there")
    run = commands.add_parser("run", help="run a PyTorch script on gradpy", allow_abbrev=False)
    run.add_argument(
        "--default-device",
        choices=["cpu", "gpu", "cuda", "mps"],
        help="where new tensors start: the GPU unless this is cpu, which is PyTorch's default",
    )
    run.add_argument("script")
    run.add_argument("arguments", nargs="*", help="passed to the script")
    end = _end_of_own_arguments(sys.argv) if sys.argv[1:2] == ["run"] else len(sys.argv)
    args = parser.parse_args(sys.argv[1:end])  # the rest belongs to the script, even `--help` and `--`
    if args.command == "run":
        run_script(args.script, sys.argv[end:], args.default_device)
        return
    if args.command == "check":
        from gradpy.check import command  # the other commands need not wait for tqdm and the tables

        sys.exit(command.check(args.only, args.seconds))
    try:
        if args.command != "stand-in":
            tune() if args.command == "tune" else list_devices()
        elif args.wheel:
            print(stand_in.write_wheel("torch", args.wheel))
        else:
            stand_in.install(real_torchvision=not args.offline)
    except (OSError, RuntimeError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

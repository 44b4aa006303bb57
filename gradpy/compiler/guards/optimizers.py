"""Describes a built-in optimizer, whose numbers each replay works out anew."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.optim.fused import FusedOptimizer
from gradpy.optim.optimizer import ON_HOST

if TYPE_CHECKING:
    from gradpy.compiler.guards.snapshot import Snapshot


def describe(snapshot: Snapshot, optimizer: FusedOptimizer) -> None:
    """Its numbers reach kernels anew at each replay, so all that matters of one is whether it is zero."""
    snapshot.note_weakly(optimizer)
    fields, groups, used = vars(optimizer), optimizer.param_groups, snapshot.names.used
    always = ["_optimizer_step_pre_hooks", "_optimizer_step_post_hooks", *["state"] * snapshot.reads_state]
    own = dict.fromkeys(name for name in (*always, *snapshot.named(fields)) if name != "param_groups")
    snapshot.follow_entries(fields, own, growing=True)
    if not snapshot.reads_state:
        _private_state(snapshot, snapshot.watches.entries(fields, ["state"])["state"])
    snapshot.watches.entries(fields, ["param_groups"])
    snapshot.watches.whole(groups)
    # Code that walks the groups, and not just for their parameters, may read any option.
    reads_all = "params" not in used or not snapshot.names.called.isdisjoint(("items", "values", "copy"))
    for group in groups:
        numbers = [name for name, value in group.items() if _is_numeric(value)]
        named = [name for name in numbers if (name in used or reads_all) and "param_groups" in used]
        snapshot.options += [(group, name, group[name]) for name in named]
        snapshot.follow_entries(group, [name for name in group if name not in numbers or name in named], growing=True)
        snapshot.note(snapshot.watches.probe(functools.partial(_switched_on, group)))


def _private_state(snapshot: Snapshot, states: dict[Any, Any]) -> None:
    """What only the optimizer uses: its kernels' tensors, and counts that it reads anew at each replay."""
    path, states = (snapshot.path, "state"), snapshot.watches.whole(states)
    snapshot.follow(enumerate(states))
    for number, (param, state) in enumerate(states.items()):
        entries = snapshot.watches.entries(state, state, growing=True)
        snapshot.note(*entries)
        for name, value in entries.items():
            counts = isinstance(value, Tensor) and name in ON_HOST and value.device != param.device
            snapshot.note(type(value), counts)
            if isinstance(value, Tensor) and not counts:
                snapshot.tensors.append(value)
                snapshot.tensor_paths.append(((path, number), name))


def _is_numeric(option: object) -> bool:
    if type(option) in (tuple, list):
        return bool(option) and all(map(_is_numeric, option))  # type: ignore[call-overload]
    return isinstance(option, (int, float, np.floating)) and not isinstance(option, bool)


def _switched_on(group: dict[str, Any]) -> tuple[Any, ...]:
    """The numbers that choose an optimizer's formula, and whether the rate is one."""
    switches = bool(group.get("weight_decay")), bool(group.get("momentum")), group.get("ns_steps")
    return *switches, isinstance(group["lr"], Tensor)

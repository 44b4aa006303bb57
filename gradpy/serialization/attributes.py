"""Where gradpy's objects and PyTorch's differ in their attributes. Files of both formats hold PyTorch's."""

from __future__ import annotations

from collections import OrderedDict
from enum import Enum
from functools import partial
from typing import Any

from gradpy import nn
from gradpy.core.devices import device
from gradpy.engine.graph import RemovableHandle
from gradpy.nn.functional.rnn import plain_mode
from gradpy.nn.modules.hook_tables import Flag, HookTable
from gradpy.nn.modules.hooks import CALL_TABLES
from gradpy.nn.modules.load_hooks import LoadHook
from gradpy.nn.modules.module import OTHER_TABLES
from gradpy.nn.parameter import UninitializedBuffer, UninitializedParameter
from gradpy.nn.utils.rnn import PackedSequence
from gradpy.nn.utils.spectral_norm import SpectralNorm
from gradpy.nn.utils.weight_norm import WeightNorm
from gradpy.optim.lr_scheduler import CyclicLR
from gradpy.serialization.names import Name, is_own

_SCALES = "torch.optim.lr_scheduler", "CyclicLR._{}_scale_fn"
_DROPPED = {
    "torch.nn.utils.spectral_norm.SpectralNormLoadStateDictPreHook",
    "torch.nn.utils.spectral_norm.SpectralNormStateDictHook",
    *(".".join(_SCALES).format(mode) for mode in ("triangular", "triangular2", "exp_range")),
}


class Dropped:
    """Stands for a helper of PyTorch's that gradpy does without."""


def is_dropped(name: str) -> bool:
    return name in _DROPPED


def is_part(kind: type) -> bool:
    """Whether it is one of gradpy's small classes, which come with its modules and results."""
    parts = Dropped, LoadHook, PackedSequence, RemovableHandle, SpectralNorm, WeightNorm
    return kind in (*parts, UninitializedBuffer, UninitializedParameter) or (is_own(kind) and issubclass(kind, Enum))


def to_pytorch(value: Any, state: Any) -> Any:
    """The result of `__getstate__`, with what PyTorch's class needs."""
    if isinstance(value, LoadHook):
        return {"hook": state[0], "with_module": state[1] is not None, "module": state[1]}
    if isinstance(value, RemovableHandle):
        return value._hooks, value.id, tuple(value._extras)
    if isinstance(value, WeightNorm):
        return state | {"dim": -1 if value.dim is None else value.dim}
    if isinstance(value, SpectralNorm):
        return state | {"n_power_iterations": value.iterations}
    if isinstance(value, nn.Module) and type(state) is dict:
        state = {name: each for name, each in state.items() if name != "_may_have_hooks"}
        forward: Any = state.get("forward")
        if is_compiled(forward) and getattr(forward.__wrapped__, "__func__", None) is type(value).forward:
            del state["forward"]
        return {"_is_full_backward_hook": None} | _layer_extras(value) | state
    if isinstance(value, CyclicLR) and type(state) is dict and value._scale_fn_custom is None:
        scale = Name(_SCALES[0], _SCALES[1].format(value.mode))
        return state | {"_scale_fn_ref": partial(scale, value.gamma) if value.mode == "exp_range" else scale}
    return state


def is_compiled(value: Any) -> bool:
    return type(value).__module__.startswith("gradpy.compiler")  # a higher layer


def _layer_extras(layer: Any) -> dict[str, Any]:
    match layer:
        case nn.modules.conv._ConvNd():
            pairs = [(each, each) for each in layer.padding]
            if isinstance(layer.padding, str):
                spans = [d * (k - 1) * (layer.padding == "same") for d, k in zip(layer.dilation, layer.kernel_size)]
                pairs = [(span // 2, span - span // 2) for span in spans]
            return {"_reversed_padding_repeated_twice": tuple(each for pair in reversed(pairs) for each in pair)}
        case nn.RNNBase():
            kinds = ["weight_ih", "weight_hh"] + ["bias_ih", "bias_hh"] * layer.bias
            kinds += ["weight_hr"] * bool(layer.proj_size)
            suffixes = [f"_l{number}{each}" for number in range(layer.num_layers) for each in layer._directions]
            groups = [[kind + suffix for kind in kinds] for suffix in suffixes]
            flat = [name for group in groups for name in group]
            weights = [getattr(layer, name, None) for name in flat]
            return {"_all_weights": groups, "_flat_weights_names": flat, "_flat_weights": weights}
        case nn.MultiheadAttention():
            return {"_qkv_same_embed_dim": layer.kdim == layer.vdim == layer.embed_dim}
        case nn.TransformerEncoder():
            return {"enable_nested_tensor": False, "use_nested_tensor": False, "mask_check": True}
        case nn.TransformerEncoderLayer():
            fast = {id(nn.functional.relu): 1, id(nn.functional.gelu): 2}
            return {"activation_relu_or_gelu": fast.get(id(layer.activation), 0)}
        case nn.DataParallel():
            return {"src_device_obj": device("gpu", 0)}
        case nn.ZeroPad1d() | nn.ZeroPad2d() | nn.ZeroPad3d():
            return {"value": 0.0}
    return {}


def from_pytorch(value: Any, state: Any) -> Any:
    """A saved state, with what gradpy's class needs."""
    if isinstance(value, LoadHook):
        return state["hook"], state.get("module")
    if isinstance(value, RemovableHandle):
        return dict(zip(("_hooks", "id", "_extras"), state))
    if isinstance(value, SpectralNorm):
        return state | {"iterations": state["n_power_iterations"]}
    if not isinstance(value, nn.Module) or type(state) is not dict or "_parameters" not in state:
        return state
    # PyTorch's earlier releases had fewer tables.
    state = {name: OrderedDict() for name in (*CALL_TABLES, *OTHER_TABLES) if name not in state} | state
    state.setdefault("_non_persistent_buffers_set", set())
    match value:
        case nn.RNNBase():
            state.pop("_flat_weights", None)  # they would keep replaced parameters alive
            state.setdefault("proj_size", 0)
            state["_directions"] = ("", "_reverse") if state["bidirectional"] else ("",)
        case nn.RNNCell():
            state["mode"] = plain_mode(state["nonlinearity"])
        case nn.RMSNorm():
            state["_parameters"].setdefault("bias", None)
    return state


def settle(value: Any) -> None:
    """Tidy a module, optimizer or scheduler once the whole file is built, as a cycle may fill its tables late."""
    fields = vars(value)
    if isinstance(value, CyclicLR):
        fields.pop("_scale_fn_ref", None)
    if not isinstance(value, nn.Module):
        return
    for table in filter(None, map(fields.get, ("_state_dict_hooks", "_load_state_dict_pre_hooks"))):
        for key, hook in list(dict.items(table)):
            if isinstance(hook.hook if isinstance(hook, LoadHook) else hook, Dropped):
                del table[key]
    if all(type(fields.get(name)) is OrderedDict and not fields[name] for name in CALL_TABLES):
        flag: Flag = []  # without one, each call would look through the tables
        fields.update({name: HookTable.raising(flag) for name in CALL_TABLES}, _may_have_hooks=flag)

"""Measures the memory of training steps."""

import gc
import resource
import sys
import weakref
from collections.abc import Callable
from typing import Any

import gradpy
from gradpy.backends.registry import gpu_backend


def peak(lib: Any, make_step: Callable[[], Callable[[], Any]]) -> int:
    """The most bytes that tensors hold at once, from the making of a model to its third step."""
    gc.collect()
    if lib is not gradpy:
        return _pytorch_peak(lib, make_step)
    gradpy.accelerator.empty_cache()
    start = gradpy.accelerator.memory_allocated()
    gradpy.accelerator.reset_peak_memory_stats()
    step = make_step()
    for _ in range(3):
        step()
    return gradpy.accelerator.max_memory_allocated() - start


def held(make: Callable[[], Any]) -> int:
    """The bytes of GPU memory that an object holds."""
    gc.collect()
    start = gradpy.accelerator.memory_allocated()
    made = make()
    size = gradpy.accelerator.memory_allocated() - start
    del made
    return size


def scratch() -> int:
    """The bytes in the textures through which Mesa 22 reads inputs. They are not tensors, but they stay."""
    return gpu_backend().driver.textures.nbytes


def _pytorch_peak(torch: Any, make_step: Callable[[], Callable[[], Any]]) -> int:
    """Counts every storage that an op is given or returns. The scratch memory inside ops is left out."""
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_leaves

    sizes: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
    totals = []

    class Counting(TorchDispatchMode):
        def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = function(*args, **(kwargs or {}))
            storages = [each.untyped_storage() for each in tree_leaves((args, result)) if torch.is_tensor(each)]
            sizes.update({each: each.nbytes() for each in storages})
            totals.append(sum(sizes.values()))
            return result

    step = make_step()
    with Counting():
        for _ in range(2):
            step()
    return max(totals)


def growth(step: Callable[[], Any]) -> tuple[int, float]:
    """How much GPU memory (bytes) and peak process memory (MiB) grow in 1,000 steps with no cycle collector."""

    def after(steps: int) -> tuple[int, float]:
        for _ in range(steps):
            step()
        resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return gradpy.accelerator.memory_reserved(), resident

    gc.disable()
    before, later = after(1000), after(1000)  # the first thousand fill Python's own free lists
    gc.enable()
    return later[0] - before[0], later[1] - before[1]
